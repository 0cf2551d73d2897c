# Settings of FireWorks itself.
PRINT_FW_JSON: false  # Leave no copy of each job in its launch folder.
RAPIDFIRE_SLEEP_SECS: 10  # How often an idle worker looks for work.
