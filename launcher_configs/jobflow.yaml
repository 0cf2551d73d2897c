# Where jobs keep their results. The machine that submits and every worker need the same store.
JOB_STORE:
  docs_store:
    type: MongoStore
    host: 127.0.0.1
    port: 27017
    database: chromo
    collection_name: outputs
    # username: me
    # password: ...
    mongoclient_kwargs:
      serverSelectionTimeoutMS: 600000  # A worker waits out a restart of the server.
      journal: true  # A result counts as stored once it is on the server's disk.
  additional_stores:
    # For what may pass MongoDB's 16 MB a document: a campaign's tables, and saved orbitals.
    data:
      type: GridFSStore
      host: 127.0.0.1
      port: 27017
      database: chromo
      collection_name: blobs
      # username: me
      # password: ...
      mongoclient_kwargs:
        serverSelectionTimeoutMS: 600000
