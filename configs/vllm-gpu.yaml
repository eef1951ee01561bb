# Not run: for `lemon-lab serve DIR --config configs/vllm-gpu.yaml` on one GPU. The keys are vLLM's.
dtype: bfloat16
max-model-len: 2048
max-num-seqs: 256
gpu-memory-utilization: 0.85
