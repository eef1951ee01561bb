# The second pass of the shipped lemon-360m. Train it with --out runs/lemon-360m-second.
model: HuggingFaceTB/SmolLM2-360M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 4, alpha: 12}
start_from: runs/lemon-360m-first
data:
  - {name: built-in/contrast, share: 0.9}
  - {name: built-in, share: 0.06}
  - {name: msc/valid, share: 0.04}
max_turns: 7
replies_per_example: 4
tokens: 34_000
batch_tokens: 360
learning_rate: 9.0e-4
seed: 2
