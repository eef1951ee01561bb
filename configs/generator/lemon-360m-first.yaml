# The first pass of the shipped lemon-360m. Train it with --out runs/lemon-360m-first.
model: HuggingFaceTB/SmolLM2-360M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 4, alpha: 12}
data:
  - {name: built-in/contrast, share: 0.5}
  - {name: built-in, share: 0.39}
  - {name: msc/valid, share: 0.11}
max_turns: 7
replies_per_example: 4
tokens: 95_000
batch_tokens: 480
learning_rate: 1.2e-3
