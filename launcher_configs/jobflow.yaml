# Where jobs keep their results. Every worker needs this file: name it in JOBFLOW_CONFIG_FILE.
# Without it each job gets an empty store in memory, and a campaign can't see its own history.
JOB_STORE:
  docs_store:
    type: MongoStore
    host: 127.0.0.1
    port: 27017
    database: chromo
    collection_name: outputs
  additional_stores:
    # For outputs past MongoDB's limit of 16 MB a document.
    data:
      type: GridFSStore
      host: 127.0.0.1
      port: 27017
      database: chromo
      collection_name: blobs
