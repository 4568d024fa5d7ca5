"""One search on the workers of a Dask cluster. Dask is imported only when it is used.

The workers settle the splits of a long job's top node, and send back bounds and cache
entries. The client then runs the whole job itself, which that knowledge makes quick. So
the answer is the usual search's, and what no worker finished proves nothing.
"""
