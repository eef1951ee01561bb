# A row of Table 4. The four differ in `prompt` alone.
model: HuggingFaceTB/SmolLM2-135M-Instruct
prompt: {role_token: true, role_embed: true}
lora: {rank: 8, alpha: 16}
data:
  - {name: built-in/contrast, share: 0.55}
  - {name: built-in, share: 0.25}
  - {name: msc/valid, share: 0.2}
max_turns: 7
replies_per_example: 4
tokens: 50_000
batch_tokens: 480
learning_rate: 1.5e-3
