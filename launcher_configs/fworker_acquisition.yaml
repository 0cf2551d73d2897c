# A worker that fits the model and picks the next generation: minutes, once a generation.
# Give it a GPU if the campaign's `device` asks for one.
name: acquisition
category: acquisition
query: '{}'
