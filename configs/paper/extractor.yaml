# Section 4.1 at GPU scale. Checked on a stand-in encoder; not run on ERNIE.
# The paper's labelled utterances and forum pool are unpublished, and it does not say which five
# checkpoints it used. Here the labels are ours, and the pool is DuLeMon.
data: {labelled: [built-in], dulemon: [self/train, both/train]}
members:
  - {backbone: nghuyong/ernie-1.0-base-zh, layer: 0, depth: 12, seed: 1}
  - {backbone: nghuyong/ernie-gram-zh, layer: 0, depth: 12, seed: 2}
  - {backbone: nghuyong/ernie-3.0-medium-zh, layer: 0, depth: 6, seed: 3}
  - {backbone: nghuyong/ernie-3.0-base-zh, layer: 0, depth: 12, seed: 4}
  - {backbone: nghuyong/ernie-3.0-xbase-zh, layer: 0, depth: 20, seed: 5}
stage1: {epochs: 3, learning_rate: 5.0e-5}
stage2: {epochs: 2, public_per_epoch: 100000, learning_rate: 5.0e-5}
pool_size: 100000  # the paper's is 1.4 million; the trunk's states must fit in memory
votes: 2
