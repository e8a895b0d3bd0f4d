"""The teacher: a regularised model whose predictions replace most of the weight of noisy labels.

A search on 0/1 labels chooses among similar rules by their noise, so its rules do not recur. The teacher blends the
forest, after hierarchical shrinkage, with shallow boosting. Both average many trees, so they vary little with the data.
"""
