"""Small facts about one pair of a block, for reasons."""

from placewalk.arrays import CSR
from placewalk.kernels.compiling import kernel
from placewalk.kernels.search import find_sorted


@kernel(allocates=False)
def friends_who_visited(friends: CSR, q: int, visitors: CSR, venue: int) -> int:
    few = friends.targets[friends.offsets[q] : friends.offsets[q + 1]]
    many = visitors.targets[visitors.offsets[venue] : visitors.offsets[venue + 1]]
    if len(few) > len(many):
        few, many = many, few
    count = 0
    for person in few:
        count += find_sorted(many, 0, len(many), person) >= 0
    return count
