# The shipped reviser.
data: {labelled: [built-in], msc: [valid], dulemon: [both/dev], validation_share: 0.08}
top: {layer: 6, depth: 6}
schedule: {epochs: 5, batch_size: 48, learning_rate: 2.5e-4}
subject_schedule: {epochs: 6, batch_size: 128}
msc_per_epoch: 2000
max_loss_rate: 0.02
refine:
  # Minimal pairs and life events.
  - {split: refine, replay: 0.45, epochs: 2, batch_size: 48, learning_rate: 1.3e-4, head_learning_rate: 3.0e-4}
  # Moves between places that the backbone does not know.
  - {split: places, replay: 0.06, epochs: 2, batch_size: 48, learning_rate: 5.0e-5, head_learning_rate: 1.0e-4}
  # Loose remarks in chit-chat, which neither outdate nor repeat each other.
  - {split: chat, replay: 0.1, remarks_per_epoch: 2000, epochs: 2, batch_size: 48, learning_rate: 7.0e-5, head_learning_rate: 1.5e-4}
  # Changes that are announced without naming the old value.
  - {split: changes, replay: 0.05, remarks_per_epoch: 400, epochs: 2, batch_size: 48, learning_rate: 5.0e-5, head_learning_rate: 1.0e-4}
screen: {chat_facts: 17000, epochs: 6, batch_size: 128, head_learning_rate: 1.5e-3, max_miss_rate: 0.005}
