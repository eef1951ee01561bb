# The shipped reviser's data. An epoch takes about 25 minutes on one CPU core.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], validation_share: 0.06}
splits: [train, refine, places, chat, changes, jobs]
histories: {held: 0.08, repeats: 2, independent: 25000, crossed: 1000, requests: 2000}
msc_per_epoch: 2000
remarks_per_epoch: 3000
top: {layer: 6, depth: 6}
subject_schedule: {epochs: 6, batch_size: 128}
schedule: {epochs: 5, batch_size: 48, learning_rate: 1.5e-4, head_learning_rate: 3.0e-4, bf16: true}
screen: {chat_facts: 17000, epochs: 4, batch_size: 256, head_learning_rate: 1.5e-3, max_miss_rate: 0.015}
max_loss_rate: 0.007
