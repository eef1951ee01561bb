# Section 4.2 at GPU scale: triplet loss on DuLeMon. Checked on a stand-in encoder; not run on ERNIE.
# Load the result with dataclasses.replace(Settings.paper(), weights=...).
data: {labelled: [], dulemon: [both/train]}
top: {backbone: nghuyong/ernie-1.0-base-zh, layer: 0, depth: 12}
schedule: {epochs: 3, learning_rate: 5.0e-5}
margin: 0.2
softmax_weight: 0
