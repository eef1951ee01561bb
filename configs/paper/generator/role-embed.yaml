# Not run: a row of the paper's Table 4, for a GPU. Qwen stands in for PLATO-2 12L.
model: Qwen/Qwen2.5-0.5B-Instruct
prompt: {role_token: false, role_embed: true, bidirectional: true}
lora: null
data:
  - {name: dulemon/self/train, share: 24}
  - {name: dulemon/both/train, share: 3}
tokens: 200_000_000
batch_tokens: 4096  # on each of four GPUs, which makes the paper's 16,384
learning_rate: 5.0e-5
role_learning_rate: 5.0e-5
mixed_precision: bf16
gradient_checkpointing: true
