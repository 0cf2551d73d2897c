# Where FireWorks keeps its queue of jobs: here, the MongoDB that README.md starts on this machine.
host: 127.0.0.1
port: 27017
name: chromo
strm_lvl: WARNING
