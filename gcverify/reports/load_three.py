"""The theorem for load 3, and its proof."""

from gcverify.reports.load_three_checks import PHI, bounds_each_worker, margin_over_large_supports
from gcverify.reports.pages import Page, decimal_below
from gcverify.search.seeds.theorems import LOAD_THREE_CORES


def add_load_three(page: Page) -> None:
    first = margin_over_large_supports(LOAD_THREE_CORES[1], 13)
    second = margin_over_large_supports(LOAD_THREE_CORES[2], 11)
    if not (bounds_each_worker(PHI) and first > 0 and second > 0):
        raise AssertionError("a check in the proof for load 3 failed")
    page.heading("Load 3")
    page.paragraph(
        "An all-ones 3 × 3 block decodes with chance B = 1 − q³. In the (4, 3) seed with the "
        "entries j − i any two workers decode, which has the chance K = 1 − 4q³ + 3q⁴."
    )
    page.paragraph(
        "**Theorem.** Let a = 3n + 4. Among (a, 3) seeds, the direct sum of that seed and n blocks "
        "has the fewest expected replies. It also has the least mean delay if the density of the "
        "times never rises after their least value, as for exponential, shifted exponential and "
        "Pareto times, and for the fastest of several copies of one of these."
    )
    page.paragraph(
        "*Proof.* Both measures are a constant plus ∫(1 − R)·w dq, where w ≥ 0 does not rise with "
        "q: for the delay, 1/w is the density at the time that belongs to q. The stated seed has "
        "the chance G = K·Bⁿ, so we must show that ∫(G − R)·w dq ≥ 0."
    )
    page.paragraph(
        "*Small supports.* Call the three holders of a part its *triple*. If the replies decode, "
        "no triple is wholly late. A triple of three parts is a block, since its workers hold "
        "nothing else. Set the blocks aside. There remain m workers and m parts, with m ≡ 1 "
        "(mod 3), and R ≤ Z·B^((a − m)/3), where Z is the chance that no remaining triple is "
        "wholly late. For m = 4, 7 and 10, a listing of all supports shows that none has more "
        "sets of any size that hold every part than the stated seed of m workers. Then R ≤ G at "
        "every q. So let m ≥ 13."
    )
    page.paragraph(
        "*One more triple.* Let T be a triple, and let A be the event that no member of a family F "
        "of other triples is wholly late. Given A, the triple T is wholly late with chance at least"
    )
    page.paragraph(
        "    β = q³ / Σ q^|X|·p^(3 − |X|) / ∏(1 − q^|S − T|),\n"
        "    with the sum over all X ⊆ T, and the product over those S in F with S∩T ⊄ X."
    )
    page.paragraph(
        "To see this, let A(X) be the event, about the workers outside T, that A holds if the late "
        "workers of T are just X. The chance is q³·P(A(T)) / Σ q^|X|·p^(3 − |X|)·P(A(X)). Now A(T) "
        "is A(X) together with the events that S − T is not wholly late, for S∩T ⊄ X. All these "
        "events survive when fewer workers are late, so by Harris's inequality "
        "P(A(T)) ≥ P(A(X))·∏(1 − q^|S − T|). Members of F that miss T do not affect β."
    )
    page.paragraph(
        "*All triples.* A remaining triple is a *double* or a *single*, as it belongs to two parts "
        "or to one. Each worker holds three parts, so the doubles are disjoint, and each worker of "
        "a double is in one single. Let k(T) count the workers of a single T that are in doubles. "
        "With d doubles, Σk(T) = 3d and Σ(3 + 2k(T)) = 3m. Take the doubles first, and then the "
        "singles in any order. By the last step Z ≤ B^d·∏(1 − β(T)), where F has the triples "
        "before T. Take the geometric mean over all orders, which for each factor is at most the "
        "arithmetic mean 1 − β̄(T). That gives Z³ ≤ ∏(1 − β̄(T))³·B^k(T)."
    )
    page.paragraph(
        "Both β̄ and k depend only on what the doubles and the other singles share with T, and "
        "there are 30 such kinds. If T meets N singles, then a given j of them and no others come "
        "before it with chance 1/((N + 1)·C(N, j)). Put φ = 1 − q³·(65 − 32q)/100. For q ≤ 3/4, "
        "computation shows that 0 ≤ φ, that φ³ ≤ B, and that (1 − β̄)³·B^k ≤ φ^(3 + 2k) for every "
        "kind. So Z ≤ φ^m there. For q > 3/4, use Z ≤ B^⌈m/3⌉ from [the rounds](#any-load). "
        "Hence Z ≤ V·B^((m − 13)/3), where V is φ¹³ up to 3/4, and B⁴ beyond."
    )
    page.paragraph(
        "*The integral.* Put f = K·B³ − V and v = w·B^((a − 13)/3), so that (G − R)·w ≥ f·v. "
        "Computation shows that f ≥ 0 up to some q₀ and f ≤ 0 after it, and that "
        f"∫f dq > {decimal_below(float(first))}. Since v does not rise, f·v ≥ f·v(q₀) everywhere, "
        "and so ∫f·v dq ≥ 0. ∎"
    )
    page.paragraph(
        "**A bound for a = 3n + 5.** By the same measures, no seed beats the chance J·Bⁿ, where "
        "J = 6p²q³ + 10p³q² + 5p⁴q + p⁵. The proof is the same, with the listing for m = 5 and 8, "
        f"and with 11 in place of 13. Then f = J·B² − V, and ∫f dq > {decimal_below(float(second))}"
        ". The best seeds known are above this bound. J counts six pairs of five workers that hold "
        "every part, but in a (5, 3) seed at most two pairs decode."
    )
    page.paragraph(
        "The inequalities between polynomials were checked in rational arithmetic when this page "
        "was made, from the signs of their Bernstein coefficients. The test suite checks the "
        "listings, with the program that lists supports for the matroid search."
    )
