# The shipped matcher.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], validation_share: 0.1}
top: {layer: 8, depth: 4}
schedule: {epochs: 4, batch_size: 48, learning_rate: 2.5e-4}
msc_per_epoch: 1200
dulemon_repeats: 2
# Look-ups in the third person, as a search tool makes them.
refine: {split: lookup, replay: 0.13, summaries_per_epoch: 800, epochs: 3, batch_size: 48, learning_rate: 1.2e-4, head_learning_rate: 4.0e-4}
