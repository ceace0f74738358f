"""The proofs of the bounds for any load, and for loads above half of the workers."""

from gcverify.reports.pages import Page


def add_covering_bounds(page: Page) -> None:
    page.heading("Any load")
    page.paragraph(
        "Two bounds on U(m) use only that a decodable set holds every part. For each m, the "
        "stronger applies."
    )
    page.paragraph(
        "**Counting.** For m ≥ 1, U(m) ≥ (a/z)·C(z, m). For each part is missed by C(z, m) sets of "
        "m workers, and no such set misses more than z parts. If z divides a, this is met by the "
        "seed with the entries ⌊j/z⌋ − ⌊i/z⌋, which any two different rows decode."
    )
    page.paragraph(
        "**Rounds.** Let τ = ⌈a/b⌉. No set of under τ workers decodes. For m ≥ τ, the decodable "
        "sets of m workers are no more than the strings of m ones and a − m zeros in which none "
        "of the first τ ones comes straight after b zeros. So R ≤ (1 − q^b)^τ. If b divides a, "
        "all-ones blocks meet this."
    )
    page.paragraph(
        "*Proof.* Given a decodable set, ask the workers one at a time whether they are in it, and "
        "write 1 or 0. In each of τ rounds, take the first part that no worker who has said 1 "
        "holds; there is one, since under τ workers hold under a parts. Ask its holders that have "
        "not been asked, in order, until one says 1. One does, and there are at most b. After the "
        "rounds, ask the others in order. Who is asked next depends only on the answers so far, "
        "so the string determines the set. ∎"
    )


def add_bundle_bound(page: Page) -> None:
    page.heading("Loads above a/2")
    page.paragraph(
        "Let a = hz + r, with h ≥ 2 and 0 < r < z. As for load a − 2, no row decodes alone, and a "
        "pair decodes just when its rows are parallel but not proportional. A *class* is all the "
        "rows parallel to one, and a *bundle* is all the rows proportional to one. Two facts "
        "limit them."
    )
    page.paragraph(
        "1. Two bundles of one class decode, so they share no zero. A class of j bundles therefore "
        "has zeros in just jz columns, and j ≤ h. Each of the other a − jz columns, of which there "
        "is at least one, has its z zeros outside the class. So a class has at most b rows.\n"
        "2. Two bundles of different classes do not decode, so they have at most z rows together."
    )
    page.paragraph(
        "Let a largest bundle have M rows. Let its class A have c rows, in j bundles of the sizes "
        "μ₁ = M, μ₂, …, and call (M, j, c) the seed's *shape*. By the two facts, M < z and "
        "M + j − 1 ≤ c ≤ min(jM, b). A bundle outside A has at most N = min(M, z − M) rows."
    )
    page.paragraph(
        "*Pairs.* In A, C(c, 2) − ΣC(μᵢ, 2) pairs decode. Another class has n ≤ hN rows. It has "
        "the most decodable pairs if they fall into h bundles as evenly as possible, and that "
        "number is convex in n. The z zeros of a column that A misses lie in at most one bundle "
        "of each class, so there are at least ⌈z/N⌉ other classes. They have the most pairs "
        "if they are filled to hN rows in turn, with one row kept back for each class that is "
        "still needed. That bounds U(2)."
    )
    page.paragraph(
        "*Larger sets.* Let 3 ≤ m ≤ z. For each bundle of A, fix a column in which it is zero. If "
        "the bundle has μ rows, the column's other z − μ zeros are outside A. These three "
        "families of sets of m rows are disjoint, and no set in them decodes."
    )
    page.paragraph(
        "- Sets of that column's zeros that meet the bundle. Each bundle has "
        "g(μ) = C(z, m) − C(z − μ, m). Since g is concave and g(0) = 0, there are at least "
        "(c/M)·g(M) in all.\n"
        "- m − 1 rows of the bundle, with a row outside A that is not zero in that column. By the "
        "second fact they do not decode, and there are ΣC(μᵢ, m − 1)·(a − c − z + μᵢ).\n"
        "- Sets of zeros of a column that A misses. There are a − jz such columns, and a set "
        "shares at most z zeros, so there are at least C(z, m)·max(1, (a − jz)/z)."
    )
    page.paragraph(
        "The terms of both sums over i are convex in μᵢ, so the sums are least when μ₂, μ₃, … "
        "differ by at most 1. Each shape thus has a bound on each U(m), and the bounds for any "
        "load hold as well."
    )
    page.paragraph(
        "**Theorem.** No seed has fewer expected replies, or a shorter mean delay, than the least "
        "that these bounds allow for any shape. ∎"
    )
    page.paragraph(
        "**The comb.** Suppose that h + r ≥ z. As above, take lines in the plane as rows, and "
        "points as columns. Put z − 1 workers on each of the lines x = 1, …, h. Put one on each of "
        "y = sx for s = 0, …, z − 1, and on each of y = −k for k = 1, …, h + r − z. Put r parts "
        "at the origin. Put z parts on each vertical line, at points where other lines cross it, "
        "so that every line has z parts. No point lies on more than z workers, so this is a seed. "
        "It meets the counts for the shape (z − 1, h, h·(z − 1)). So it is the best seed whenever "
        "that shape is the cheapest, which is settled by trying them all."
    )
