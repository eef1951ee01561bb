# The paper's protocol: 4 systems x 10 episodes x 4 sessions x 16 rounds, in Chinese, on GPUs.
# Qwen stands in for PLATO. Serve it untuned on port 8001, and the generator tuned from it on 8000.
episodes: 10
sessions: 4
rounds: 16
language: zh
probes: []  # the paper has none, and ours are in English

openings: dulemon/both/test
bot_persona: [我叫小柠。, 我喜欢看老电影。]

simulator:
  <<: &tuned
    model: runs/generator
    url: http://127.0.0.1:8000/v1
    options: &sampled {max_tokens: 64, temperature: 0.7, seed: 0}
  memory: paper
  persona: [我叫小山。, 我喜欢散步。]

systems:
  plato-2: {model: Qwen/Qwen2.5-1.5B-Instruct, url: "http://127.0.0.1:8001/v1", options: *sampled}
  plato-ft: *tuned
  plato-ltm: {<<: *tuned, memory: paper}
  plato-ltm-no-pe:
    <<: *tuned
    memory: {extract: false, revise: false, lexical: false, paper_rules: true, min_score: 0.7}
