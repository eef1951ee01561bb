data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], validation_share: 0.12}
top: {layer: 8, depth: 4}
schedule: {epochs: 2, batch_size: 48, learning_rate: 2.0e-4, head_learning_rate: 1.0e-3}
msc_per_epoch: 1500
