# The shipped extractor. Sized for one CPU core: the first member is the likely winner, and the
# other four, which mainly vote, see a smaller sample.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], clinc150: [train], validation_share: 0.08}
members:
  - {layer: 6, depth: 5, seed: 1}
  - {layer: 6, depth: 3, seed: 2, sample: 0.25}
  - {layer: 6, depth: 2, seed: 3, sample: 0.35}
  - {layer: 6, depth: 2, seed: 4, sample: 0.3}
  - {layer: 6, depth: 1, seed: 5, sample: 0.4}
stage1: {epochs: 2, public_per_epoch: 5000, learning_rate: 2.0e-4}
stage2: {epochs: 2, public_per_epoch: 8000, learning_rate: 1.2e-4, head_learning_rate: 5.0e-4}
# For the best member: booking trips, running errands, and correcting oneself.
refine: {labelled: [built-in], replay: 0.15, public_per_epoch: 2000, epochs: 2, learning_rate: 5.0e-5, head_learning_rate: 2.0e-4}
pool_size: 20000
votes: 2
max_request_rate: 0.012
