# The shipped lemon-135m: a third pass, after lemon-135m-second.yaml.
model: HuggingFaceTB/SmolLM2-135M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 8, alpha: 16}
start_from: runs/lemon-135m-second
data:
  - {name: built-in/reworded, share: 0.55}
  - {name: built-in/contrast, share: 0.23}
  - {name: built-in, share: 0.12}
  - {name: msc/valid, share: 0.1}
max_turns: 7
replies_per_example: 5
tokens: 220_000
batch_tokens: 600
learning_rate: 1.0e-3
mixed_precision: bf16
seed: 3
