"""Writes MSCCL XML from a terse description."""

import pytest

from tests.conftest import ROOT

SHARED = ROOT.parent / "shared" / "data"
FAULTS = ROOT / "tests" / "faults"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is absent")


def step(kind, src="i-1", dst="i-1", cnt=1, wait=(-1, -1), announce=False):
    return (
        f'type="{kind}" srcbuf="{src[0]}" srcoff="{src[1:]}" dstbuf="{dst[0]}" dstoff="{dst[1:]}" '
        f'cnt="{cnt}" depid="{wait[0]}" deps="{wait[1]}" hasdep="{int(announce)}"'
    )


def block(*steps, send=-1, recv=-1, chan=0):
    lines = "".join(f'      <step s="{s}" {text}/>\n' for s, text in enumerate(steps))
    return f'send="{send}" recv="{recv}" chan="{chan}">\n{lines}    </tb>\n'


def program(
    ranks, chunks, coll="allreduce", proto="LL", scratch=0, inplace=1, outofplace=0, max_bytes=0
):
    per_loop = chunks // len(ranks) if coll in ("gather", "scatter") else chunks
    text = (
        f'<algo name="test" proto="{proto}" nchannels="2" nchunksperloop="{per_loop}" '
        f'ngpus="{len(ranks)}" coll="{coll}" inplace="{inplace}" outofplace="{outofplace}" '
        f'minBytes="0" maxBytes="{max_bytes}">\n'
    )
    for rank, blocks in enumerate(ranks):
        text += (
            f'  <gpu id="{rank}" i_chunks="{chunks}" o_chunks="{chunks}" s_chunks="{scratch}">\n'
        )
        text += "".join(f'    <tb id="{index}" {tb}' for index, tb in enumerate(blocks))
        text += "  </gpu>\n"
    return text + "</algo>\n"


def ring_allreduce(p):
    def rank(r):
        at = [f"i{(r - lag) % p}" for lag in range(2 * p)]
        steps = [step("s", at[0]), *(step("rrs", at[lag]) for lag in range(1, p - 1))]
        steps.append(step("rrcs", at[p - 1], at[p - 1]))
        steps += [step("rcs", dst=at[lag]) for lag in range(p, 2 * p - 2)]
        return [block(*steps, step("r", dst=at[2 * p - 2]), send=(r + 1) % p, recv=(r - 1) % p)]

    return program([rank(r) for r in range(p)], p)


def two_block_ring_allreduce(p):
    """One block reduces and scatters. Another waits for it, and gathers on a second channel."""

    def rank(r):
        at, peers = [f"i{(r - lag) % p}" for lag in range(2 * p)], ((r + 1) % p, (r - 1) % p)
        adding = [step("s", at[0]), *(step("rrs", at[lag]) for lag in range(1, p - 1))]
        adding.append(step("rrc", at[p - 1], at[p - 1], announce=True))
        spreading = [step("s", at[p - 1], wait=(0, p - 1))]
        spreading += [step("rcs", dst=at[lag]) for lag in range(p, 2 * p - 2)]
        spreading.append(step("r", dst=at[2 * p - 2]))
        return [
            block(*steps, send=peers[0], recv=peers[1], chan=chan)
            for chan, steps in enumerate((adding, spreading))
        ]

    return program([rank(r) for r in range(p)], p)


def long_broadcast(count):
    """Two ranks, and one message of `count` chunks."""
    sender, receiver = step("s", "i0", cnt=count), step("r", dst="i0", cnt=count)
    return program([[block(sender, send=1)], [block(receiver, recv=0)]], count, "broadcast")


def all_pairs_allreduce(p, width=1):
    """A block for each peer gathers into scratch, and one more block adds."""

    def rank(r):
        own, peers = f"i{r * width}", [q for q in range(p) if q != r]
        blocks = [
            block(
                step("s", f"i{q * width}", cnt=width),
                step("r", dst=f"s{index * width}", cnt=width, announce=True),
                step("s", own, cnt=width, wait=(p - 1, 2 * p - 4)),
                step("r", dst=f"i{q * width}", cnt=width),
                send=q,
                recv=q,
            )
            for index, q in enumerate(peers)
        ]
        waits = [step("nop", cnt=0, wait=(index, 1)) for index in range(1, p - 1)]
        adds = [
            step("re", f"s{i * width}", own, width, (-1, -1) if i else (0, 1), i == p - 2)
            for i in range(p - 1)
        ]
        return [*blocks, block(*waits, *adds)]

    return program([rank(r) for r in range(p)], p * width, scratch=(p - 1) * width)
