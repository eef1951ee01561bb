# The third pass of the shipped lemon-360m. Train it with --out runs/lemon-360m-third.
model: HuggingFaceTB/SmolLM2-360M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 4, alpha: 12}
start_from: runs/lemon-360m-second
data:
  - {name: built-in/reworded, share: 0.62}
  - {name: built-in/contrast, share: 0.17}
  - {name: built-in, share: 0.08}
  - {name: msc/valid, share: 0.13}
max_turns: 7
replies_per_example: 5
tokens: 125_000
batch_tokens: 600
learning_rate: 9.0e-4
mixed_precision: bf16
seed: 3
