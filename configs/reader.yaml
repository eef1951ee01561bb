# The shipped reader's mixture. An epoch takes about 35 minutes on one CPU core.
data: {labelled: [built-in], msc: [valid], clinc150: [train], validation_share: 0.08}
held_histories: 0.08
everyday: [oasst, cped, tasks]
chats: 800
top: {layer: 6, depth: 4}
mixture: {acts: 1, scenes: 1200, messages: 7000, errands: 2, statements: 4000, chats: 450, ordinary: 3500, roughened: 0.3}
schedule: {epochs: 6, batch_size: 8, learning_rate: 2.0e-4, head_learning_rate: 4.0e-4, bf16: true}
