"""A compiled branch and bound over everything that the undecodable sets of a seed could be.

In an (a, b) seed, each part is missed by z = a − b workers, who do not decode, while any z + 1
do. The search picks those a sets one by one, up to relabelling the workers. It then adds the
further undecodable sets that linear algebra demands, over any field:

    Suppose X+q does not decode, X+p+q and X+q+r do, and X+p+r does not. Then r lies in the span
    of X+p, so r can join every undecodable T that contains X+p.

For p and r are parallel modulo X+q; were they independent modulo X, they would span q, and X+p+r
would decode. So wherever the rule fails, one of X+p+q, X+q+r and T+r must be added. The search
branches on these clauses, and bounds by sharing the sets' costs out among them.

Sets are bit masks. Costs are integers whose sum is below 2^62. The whole state is in the
arguments. All compiled code for the bound is in this file, for the sake of numba's cache.
"""

import numpy as np

from gcverify.core.compiled import Integers, kernel, subroutine

MAX_WORKERS = 16
# Rows of `sets`, which has a column per set. EXTENSIONS is the workers that can join it, SPANNED
# those that can join all its undecodable supersets, and FIXED those in all the largest of them.
# TRAIL lists the sets made undecodable, and the complements (~) of those ruled out.
SIZE, COST, STATUS, EXTENSIONS, SPANNED, FIXED, SLACK, SCORE, TRAIL = range(9)
SET_ROWS = 9
OPEN, UNDECODABLE, RULED_OUT = range(3)
# Places in `state`. Costs above LIMIT are of no interest. If not CLOSING, it stops at supports.
WORKERS, ZEROS, LIMIT, CLOSING, LEVEL, LENGTH, TOTAL, STORED, WORK = range(9)
STATE_SIZE = 9
# Rows of `path`, which has a column per level: first one for each part, then one for each branch.
CHOICE, CURSOR, MARK, ALLOWED, NEEDED = range(5)
PAUSED, FINISHED, FOUND = range(3)
_FAILED, _SATISFIED = -1, 0


@subroutine
def _lowest(mask: int) -> int:
    return mask & -mask


@subroutine
def _mixed(value: int) -> int:
    value = (value ^ value >> 29) * 0x2545F4914F6CDD1D + 0x1B873593
    return (value ^ value >> 32) * 0x5851F42D4C957F2D


@subroutine
def _record(sets: Integers, state: Integers, members: int) -> None:
    sets[STATUS, members] = UNDECODABLE
    sets[TRAIL, state[LENGTH]] = members
    state[LENGTH] += 1
    state[TOTAL] += sets[COST, members]
    rest = members
    while rest:
        sets[EXTENSIONS, members ^ _lowest(rest)] |= _lowest(rest)
        rest &= rest - 1


@kernel
def add_set(sets: Integers, state: Integers, members: int) -> bool:
    """Make a set and its subsets undecodable. False if one is ruled out, or the cost too high."""
    if sets[STATUS, members] != OPEN:
        return bool(sets[STATUS, members] == UNDECODABLE)
    index = state[LENGTH]
    _record(sets, state, members)
    while index < state[LENGTH]:
        members = rest = sets[TRAIL, index]
        index += 1
        state[WORK] += 8
        while rest:
            subset = members ^ _lowest(rest)
            rest &= rest - 1
            if sets[STATUS, subset] == RULED_OUT or state[TOTAL] > state[LIMIT]:
                return False
            if sets[STATUS, subset] == OPEN:
                _record(sets, state, subset)
    return bool(state[TOTAL] <= state[LIMIT])


@subroutine
def _rule_out(sets: Integers, state: Integers, members: int) -> None:
    sets[STATUS, members] = RULED_OUT
    sets[TRAIL, state[LENGTH]] = ~members
    state[LENGTH] += 1


@subroutine
def _undo(sets: Integers, state: Integers, mark: int) -> None:
    while state[LENGTH] > mark:
        state[LENGTH] -= 1
        members = sets[TRAIL, state[LENGTH]]
        sets[STATUS, max(members, ~members)] = OPEN
        if members >= 0:
            state[TOTAL] -= sets[COST, members]
            rest = members
            while rest:
                sets[EXTENSIONS, members ^ _lowest(rest)] &= ~_lowest(rest)
                rest &= rest - 1


@subroutine
def _find_spans(sets: Integers, state: Integers) -> None:
    for index in range(state[LENGTH]):
        members = sets[TRAIL, index]
        if members >= 0:
            sets[SPANNED, members] = members | sets[EXTENSIONS, members]
            sets[FIXED, members] = members if sets[SIZE, members] == state[ZEROS] else -1
    for worker in range(state[WORKERS]):
        for index in range(state[LENGTH]):
            members = sets[TRAIL, index]
            if members >= 0 and members >> worker & 1:
                sets[SPANNED, members ^ 1 << worker] &= sets[SPANNED, members]
                sets[FIXED, members ^ 1 << worker] &= sets[FIXED, members]
    state[WORK] += state[LENGTH] * state[WORKERS]


@subroutine
def _obstacle(sets: Integers, members: int, worker: int) -> int:
    """T+r, for an undecodable T above `members` that `worker` cannot join yet."""
    while (members | sets[EXTENSIONS, members]) & worker:
        rest = sets[EXTENSIONS, members]
        while sets[SPANNED, members | _lowest(rest)] & worker:
            rest &= rest - 1
        members |= _lowest(rest)
    return members | worker


@subroutine
def _find_clauses(sets: Integers, state: Integers, clauses: Integers) -> int:
    """Where the rule fails: the sets that could mend it, with 0 for none. Stops when full."""
    count = 0
    for index in range(state[LENGTH]):
        base = sets[TRAIL, index]
        if base < 0 or sets[SIZE, base] > state[ZEROS] - 2:
            continue
        firsts = sets[EXTENSIONS, base]
        while firsts:
            p = _lowest(firsts)
            firsts ^= p
            seconds = sets[EXTENSIONS, base | p] & firsts
            while seconds:
                r = _lowest(seconds)
                seconds ^= r
                state[WORK] += 2
                others = sets[EXTENSIONS, base] & ~(
                    sets[EXTENSIONS, base | p] | sets[EXTENSIONS, base | r]
                )
                if not others or (sets[SPANNED, base | p] & r and sets[SPANNED, base | r] & p):
                    continue
                third = 0
                if sets[FIXED, base | p] & r and sets[FIXED, base | r] & p:
                    if sets[SPANNED, base | p] & r:
                        third = _obstacle(sets, base | r, p)
                    else:
                        third = _obstacle(sets, base | p, r)
                while others:
                    q = _lowest(others)
                    others ^= q
                    if count == len(clauses):
                        return count
                    clauses[count, 0], clauses[count, 1], clauses[count, 2] = (
                        base | p | q,
                        base | q | r,
                        third,
                    )
                    count += 1
    return count


@subroutine
def _with_slack(sets: Integers, members: int) -> int:
    """The set, or else an open subset that it would bring along, with cost left to share out."""
    if sets[SLACK, members] > 0:
        return members
    rest = members
    while rest:
        subset = members ^ _lowest(rest)
        rest &= rest - 1
        if sets[STATUS, subset] == OPEN and sets[SLACK, subset] > 0:
            return subset
    return members


@subroutine
def _share_costs(sets: Integers, clauses: Integers) -> int:
    """A lower bound on the cost of satisfying the clauses: each draws on all its sets at once."""
    for clause in range(len(clauses)):
        for place in range(3):
            members = rest = clauses[clause, place]
            if members and sets[SCORE, members] == 0:
                sets[SLACK, members] = sets[COST, members]
                while rest:
                    sets[SLACK, members ^ _lowest(rest)] = sets[COST, members ^ _lowest(rest)]
                    rest &= rest - 1
            sets[SCORE, members] += 2 if clauses[clause, 2] else 3
    bound = 0
    for width in range(2, 4):
        for clause in range(len(clauses)):
            if (clauses[clause, 2] != 0) != (width == 3):
                continue
            while True:
                first = _with_slack(sets, clauses[clause, 0])
                if sets[SLACK, first] == 0:
                    break
                second = _with_slack(sets, clauses[clause, 1])
                third = _with_slack(sets, clauses[clause, 2]) if width == 3 else first
                share = min(sets[SLACK, first], sets[SLACK, second], sets[SLACK, third])
                if share == 0:
                    break
                bound += share
                sets[SLACK, first] -= share
                sets[SLACK, second] -= share * (second != first)
                sets[SLACK, third] -= share * (third != first and third != second)
    return bound


@subroutine
def _propagate(sets: Integers, state: Integers, clauses: Integers) -> int:
    """Draw what follows. Returns _FAILED, _SATISFIED, or a set to branch on."""
    while state[TOTAL] <= state[LIMIT]:
        _find_spans(sets, state)
        count, length = _find_clauses(sets, state, clauses), state[LENGTH]
        state[WORK] += 30 * count
        for clause in range(count):
            options = 0
            for place in range(3):
                members = clauses[clause, place]
                clauses[clause, place] = 0
                if members and sets[STATUS, members] != RULED_OUT:
                    clauses[clause, options] = members
                    options += 1
            if options == 0 or (options == 1 and not add_set(sets, state, clauses[clause, 0])):
                return _FAILED
        if state[LENGTH] > length:
            continue
        spare = state[LIMIT] - state[TOTAL] - _share_costs(sets, clauses[:count])
        best, best_score = _SATISFIED, -1.0
        for clause in range(count):
            for place in range(3):
                members = clauses[clause, place]
                if members and sets[SCORE, members]:
                    score = float(sets[SCORE, members]) * sets[COST, members]
                    sets[SCORE, members] = 0
                    if sets[SLACK, members] > spare >= 0:
                        _rule_out(sets, state, members)
                    elif score > best_score:
                        best, best_score = members, score
        if spare < 0:
            break
        if state[LENGTH] == length:
            return best
    return _FAILED


@kernel
def relabel(columns: Integers, workers: int, scratch: Integers) -> None:
    """Write into `scratch[0]` the columns with workers renamed, often alike for isomorphic ones.

    It is always a true relabelling, so equal results are isomorphic; a miss only repeats work.
    """
    count = len(columns)
    colours, following, rows = scratch[1], scratch[2], scratch[3]
    for worker in range(workers):
        colours[worker] = rows[worker] = 0
        for column in range(count):
            rows[worker] |= (columns[column] >> worker & 1) << column
    for _ in range(workers):
        for _ in range(2):
            for worker in range(workers):
                following[worker] = _mixed(colours[worker])
                for other in range(workers):
                    shared, common = rows[worker] & rows[other], 0
                    while shared:
                        shared, common = shared & shared - 1, common + 1
                    following[worker] += _mixed(colours[other] + common + 1)
            for column in range(count):
                colour = 0
                for worker in range(workers):
                    colour += colours[worker] * (columns[column] >> worker & 1)
                colour = _mixed(colour)
                for worker in range(workers):
                    following[worker] += colour * (columns[column] >> worker & 1)
            for worker in range(workers):
                colours[worker] = _mixed(following[worker])
        tied = -1
        for worker in range(workers):
            for other in range(worker):
                is_tie = colours[worker] == colours[other] and rows[worker] != rows[other]
                if is_tie and (tied < 0 or colours[worker] < colours[tied]):
                    tied = worker
        if tied < 0:
            break
        for worker in range(workers):
            colours[worker] += rows[worker] == rows[tied]
    result = scratch[0]
    result[:] = 0
    for worker in range(workers):
        name = 0
        for other in range(workers):
            name += colours[other] < colours[worker] or (
                colours[other] == colours[worker] and other < worker
            )
        for column in range(count):
            result[column] |= (rows[worker] >> column & 1) << name
    for column in range(1, count):
        while column and result[column - 1] < result[column]:
            result[column - 1], result[column] = result[column], result[column - 1]
            column -= 1


@subroutine
def _is_new(columns: Integers, state: Integers, seen: Integers, scratch: Integers) -> bool:
    """`seen` is a hash table of whole relabelled supports. Once crowded, it takes no more."""
    relabel(columns, state[WORKERS], scratch)
    state[WORK] += 12 * state[WORKERS] ** 2
    key, slot = scratch[1], 0
    key[:] = 0
    for column in range(len(columns)):
        key[column >> 2] |= scratch[0, column] << 16 * (column & 3)
        slot = _mixed(slot + scratch[0, column])
    slot >>= 20
    while True:
        slot = (slot + 1) & (len(seen) - 1)
        difference = 0
        for word in range(seen.shape[1]):
            difference |= seen[slot, word] ^ key[word]
        if difference == 0:
            return False
        if seen[slot, 0] == 0:
            if 4 * state[STORED] < 3 * len(seen):
                state[STORED] += 1
                for word in range(seen.shape[1]):
                    seen[slot, word] = key[word]
            return True


@subroutine
def _plan_part(path: Integers, level: int, state: Integers) -> None:
    """Which workers may miss the next part, and which must. Some part left has any open worker."""
    allowed = needed = chosen = 0
    fewest = state[WORKERS] + 1
    for worker in range(state[WORKERS]):
        left = state[ZEROS]
        for above in range(level):
            left -= path[CHOICE, above] >> worker & 1
        allowed |= (left > 0) << worker
        needed |= (left == state[WORKERS] - level) << worker
        if 0 < left < fewest:
            chosen, fewest = 1 << worker, left
    path[ALLOWED, level], path[NEEDED, level] = allowed, needed | chosen


@kernel
def explore(
    sets: Integers,
    state: Integers,
    path: Integers,
    candidates: Integers,
    clauses: Integers,
    seen: Integers,
    work: int,
) -> int:
    """Go on until FOUND, with a family within the limit in `sets`, or until the work is done.

    `candidates` are the sets of z workers. CURSOR is −1 at a level that was just entered.
    """
    workers, scratch = state[WORKERS], np.zeros((4, MAX_WORKERS), np.int64)
    state[WORK] = 0
    while state[LEVEL] >= 0 and state[WORK] < work:
        level = state[LEVEL]
        if path[CURSOR, level] < 0:
            branch = _propagate(sets, state, clauses) if state[CLOSING] else _SATISFIED
            path[MARK, level], path[CURSOR, level] = state[LENGTH], 0
            if branch == _FAILED:
                state[LEVEL] -= 1
            elif level < workers:
                _plan_part(path, level, state)
            elif branch == _SATISFIED:
                state[LEVEL] -= 1
                return FOUND
            else:
                path[CHOICE, level] = branch
            continue
        _undo(sets, state, path[MARK, level])
        cursor = path[CURSOR, level]
        if level < workers:
            needed, barred = path[NEEDED, level], ~path[ALLOWED, level]
            while cursor < len(candidates) and (candidates[cursor] & (needed | barred)) != needed:
                cursor += 1
            state[WORK] += 10 + (cursor - path[CURSOR, level]) // 2
        if cursor == (len(candidates) if level < workers else 2):
            state[LEVEL] -= 1
            continue
        path[CURSOR, level] = cursor + 1
        if level < workers:
            path[CHOICE, level] = candidates[cursor]
            descends = add_set(sets, state, candidates[cursor]) and _is_new(
                path[CHOICE, : level + 1], state, seen, scratch
            )
        elif cursor == 0:
            _rule_out(sets, state, path[CHOICE, level])
            descends = True
        else:
            descends = add_set(sets, state, path[CHOICE, level])
        if descends:
            state[LEVEL] += 1
            path[CURSOR, level + 1] = -1
    return FINISHED if state[LEVEL] < 0 else PAUSED
