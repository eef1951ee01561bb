# The shipped matcher.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], validation_share: 0.1}
top: {layer: 8, depth: 4}
schedule: {epochs: 4, batch_size: 48, learning_rate: 2.5e-4}
msc_per_epoch: 1200
dulemon_repeats: 2
