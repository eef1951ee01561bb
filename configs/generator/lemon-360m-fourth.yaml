# The fourth pass of the shipped lemon-360m. Train it with --out runs/lemon-360m-fourth.
model: HuggingFaceTB/SmolLM2-360M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 4, alpha: 12}
start_from: runs/lemon-360m-third
data:
  - {name: built-in/sparse, share: 0.5}
  - {name: built-in/contrast, share: 0.25}
  - {name: built-in/reworded, share: 0.25}
max_turns: 7
replies_per_example: 5
tokens: 6_000
batch_tokens: 400
learning_rate: 3.0e-4
role_learning_rate: 3.0e-4
mixed_precision: bf16
seed: 4
