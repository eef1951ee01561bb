# The shipped reader. It takes minutes on a GPU; on a CPU, leave out the teacher.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], clinc150: [train], validation_share: 0.08}
held_histories: 0.08
everyday: [oasst, cped, tasks]
chats: 800
top: {layer: 6, depth: 4}
mixture: {histories: 1, acts: 1, scenes: 3000, messages: 10000, errands: 2, statements: 3000, chats: 1200, ordinary: 7000, unlabelled: 12000}
schedule: {epochs: 16, batch_size: 48, learning_rate: 3.0e-4, bf16: true}
teacher: {schedule: {epochs: 8, batch_size: 48, learning_rate: 1.5e-4, bf16: true}}
