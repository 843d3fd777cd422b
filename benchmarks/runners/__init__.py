"""One script for each library. It reads job.json in its working folder, and for each seed writes the draws
to SEED.bin as doubles of (parameter, chain, draw), then their labels and the time to SEED.json.

It stops after a seed that ends past the job's `patience`, in seconds.
"""
