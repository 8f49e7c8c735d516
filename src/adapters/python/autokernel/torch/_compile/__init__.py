"""The back end of `torch.compile`.

It works on Dynamo's graph as it is, since tracing that again would take longer than all the rest.
`partition` cuts the graph into regions. `tracer` finds the ATen ops behind each node, and `rules`
write those into a `draft` of our graph. `runner` compiles that for the weights that a call brings.
"""
