# The shipped lemon-360m, the default generator: free chat, after lemon-360m-fourth.yaml.
model: HuggingFaceTB/SmolLM2-360M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 4, alpha: 12}
start_from: runs/lemon-360m-fourth
data:
  - {name: built-in/chat, share: 0.74}
  - {name: built-in/reworded, share: 0.15}
  - {name: built-in/contrast, share: 0.1}
  - {name: built-in/sparse, share: 0.01}
replies_per_example: 8
tokens: 134_000
batch_tokens: 700
learning_rate: 7.0e-4
role_learning_rate: 7.0e-4
mixed_precision: bf16
seed: 5
