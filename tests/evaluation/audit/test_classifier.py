from random import Random

from oncall_env.common.protocol import Setup
from oncall_env.evaluation.audit import classifier, run
from oncall_env.evaluation.audit.classifier import Sample, try_to_guess


def samples(tell, page=lambda label: "one"):
    rng, noise = Random(0), [f"word{number}" for number in range(60)]
    return [
        Sample(seed, page(label), frozenset([*rng.sample(noise, 10), tell(label, rng)]), label)
        for seed in range(60)
        for label in "abcd"
    ]


def test_a_word_that_only_leans_toward_one_label_is_found():
    leaning = samples(lambda label, rng: label if rng.random() < 0.5 else "")
    assert try_to_guess("host", "", leaning).p_value == 1 / (1 + classifier.SHUFFLES)


def test_noise_is_guessed_no_better_than_chance():
    guess = try_to_guess("host", "", samples(lambda label, rng: ""))
    assert (guess.p_value > 0.05, round(guess.chance, 2)) == (True, 0.25)


def test_what_the_page_tells_is_no_leak():
    def page(label):
        return str(label in "ab")

    guess = try_to_guess("host", "", samples(lambda label, rng: page(label), page))
    assert (guess.p_value > 0.05, round(guess.chance, 1)) == (True, 0.5)


def test_the_first_observations_of_the_mixes_tell_nothing():
    for kind in ("host", "cluster", "triage"):
        guesses = list(run._guesses(kind, [Setup(task_id=kind)], Setup(), list(range(100))))
        assert guesses
        assert all(guess.p_value > 0.001 for guess in guesses), guesses
