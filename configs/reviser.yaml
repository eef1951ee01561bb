# The shipped reviser. It takes minutes on a GPU; on a CPU, leave out the teacher.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], validation_share: 0.06}
splits: [train, refine, places, chat, changes, jobs]
histories: {held: 0.08, repeats: 3, independent: 40000, crossed: 1500, requests: 4000}
msc_per_epoch: 2500
remarks_per_epoch: 10000
unlabelled_per_epoch: 80000
top: {layer: 6, depth: 6}
subject_schedule: {epochs: 6, batch_size: 256, head_learning_rate: 1.5e-3}
teacher: {schedule: {epochs: 4, batch_size: 256, learning_rate: 1.5e-4, bf16: true}}
schedule: {epochs: 6, batch_size: 512, learning_rate: 4.0e-4, bf16: true}
screen: {chat_facts: 17000, epochs: 4, batch_size: 512, head_learning_rate: 2.0e-3, max_miss_rate: 0.005}
max_loss_rate: 0.015
