# Where FireWorks keeps its queue of jobs: here, the MongoDB of mongod.conf on this machine.
# For a cluster, name a server that the compute nodes can reach, and add a login.
host: 127.0.0.1
port: 27017
name: chromo
# username: me
# password: ...
strm_lvl: WARNING
mongoclient_kwargs:
  serverSelectionTimeoutMS: 600000  # A worker waits out a restart of the server.
