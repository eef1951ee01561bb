# A few minutes on two cores, with no data set. Too short to compare systems by.
episodes: 2
sessions: 3
rounds: 2
probes: [home, job]

bot_persona: [My name is Lemon., I love old movies.]
openings:  # model-written
  - Hi! How has your week been?
  - Good evening! Any plans for the weekend?
  - Hello again. Have you seen anything good lately?
  - Hey! What do you like to do on a rainy day?
  - Morning! What is the best trip you ever took?
  - Hi there. What made you smile today?

simulator:
  model: lemon-135m
  persona: [My name is Sam., I enjoy long walks.]
  options: {max_tokens: 24, temperature: 0.7, seed: 0}

systems:
  plato-2: {model: HuggingFaceTB/SmolLM2-135M-Instruct, options: &short {max_tokens: 24}}
  plato-ft: {model: lemon-135m, options: *short}
  plato-ltm: {model: lemon-135m, options: *short, memory: default}
  plato-ltm-no-pe: {model: lemon-135m, options: *short, memory: {extract: false, revise: false}}
