# A worker that evaluates candidates, at whatever level of theory. It needs cores and time.
name: dft
category: dft
query: '{}'
