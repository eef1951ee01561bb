# The paper's comparison at the scale of a CPU, with SmolLM2-135M standing in for PLATO.
# Needs `lemon-lab data download msc`. Each system is asked 120 probes.
episodes: 4
sessions: 4
rounds: 6

openings: msc/test
bot_persona: [My name is Lemon., I love old movies.]

simulator:
  model: lemon-135m
  persona: [My name is Sam., I enjoy long walks.]
  options: {max_tokens: 32, temperature: 0.7, seed: 0}

systems:
  plato-2: {model: HuggingFaceTB/SmolLM2-135M-Instruct, options: &short {max_tokens: 32}}
  plato-ft: {model: lemon-135m, options: *short}
  plato-ltm: {model: lemon-135m, options: *short, memory: default}
  plato-ltm-paper: {model: lemon-135m, options: *short, memory: paper}
  # Every utterance is stored whole, and only a near copy replaces one, as in the paper.
  plato-ltm-no-pe: {model: lemon-135m, options: *short, memory: {extract: false, revise: false}}
