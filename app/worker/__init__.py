"""Worker processes, the child process of each job, and the supervisor."""
