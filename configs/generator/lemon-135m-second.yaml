# The second pass of the shipped lemon-135m. Train it with --out runs/lemon-135m-second.
model: HuggingFaceTB/SmolLM2-135M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 8, alpha: 16}
start_from: runs/lemon-135m-first
data:
  - {name: built-in/contrast, share: 0.75}
  - {name: built-in, share: 0.18}
  - {name: msc/valid, share: 0.07}
max_turns: 7
replies_per_example: 4
tokens: 100_000
batch_tokens: 480
learning_rate: 1.2e-3
seed: 1
