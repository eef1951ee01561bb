# Not run: a generator for Chinese and English that vLLM can serve, for one GPU.
model: Qwen/Qwen2.5-1.5B-Instruct
data:
  - {name: dulemon/both/train, share: 6}
  - {name: msc/train, share: 3}
  - {name: built-in, share: 1}
replies_per_example: 4
tokens: 3_000_000
batch_tokens: 4096
learning_rate: 2.0e-4
mixed_precision: bf16
