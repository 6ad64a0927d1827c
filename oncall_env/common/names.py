"""Names that are generated from parts. There are too many to learn, so a model has to copy them."""

from oncall_env.common.rng import Pool, words

_SYLLABLES = words(
    "bal bel bor bov cal cas cor dal del dor dov fal fen fer gal gar hal hel jar jor kel kor lan lor mar "
    "mel nal nev nor pal pel ral ren sal sel tal tor val vel zan bex cav dun fir gev hov jun kav lum mir "
    "nim pav riv sov tav vor wel yar zel zor",
    "bam bir cel cov dar dex fav gil har jal kes lev mav nel pir rov sab sil tev tul vas wen yel zim",
)


def joined(first: Pool[str], seconds: str) -> Pool[str]:
    """Each item of the pool before each of the words, so that a split has first parts of its own."""
    train, test = ([a + b for a in part for b in seconds.split()] for part in (first.train, first.test))
    return Pool(train, test)


# Each kind has its own endings, so no two things have one name. All are of one length, so none holds another.
SERVICES = joined(
    _SYLLABLES,
    "ora ira ena ino ara ero ola una ika eta avo ido uma esa ylo ani eko ila omi ura ado evi ota isa",
)
COMPANIES = joined(_SYLLABLES, "tex dex nix vex tek nox lux rix zen dyn tra via gen sys mex qor")
PARTNERS = joined(_SYLLABLES, "pay net hub ify ium ion ico eon ity ava exa yon ius ulo zap fax")
MACHINES = joined(_SYLLABLES, "ton ham ley den wyn mor bye vik dal rum sey ock low gar nes bek")
TENANTS = joined(_SYLLABLES, "ett ard ell ick son ner ski ova man sen ini ier ing sky old ach")
TEAMS = joined(_SYLLABLES, "lab ops eng dev sci res biz fin sec pod org grp arc mkt ana lib")
# What a service keeps and serves. It is a valid name for a table, an account and a domain.
RESOURCES = joined(
    words(
        "gift bulk club farm rail shop team trade event hotel print food book pet car air sea toy wine tour "
        "home city art gym ski spa bike tool film game",
        "boat camp park seed fuel golf yoga tile wool taxi mall zoo",
    ),
    "orders carts tickets parcels quotes reviews coupons refunds claims rentals permits visits trips leases "
    "offers returns badges grants tenders drafts fares passes bills plans deals loans slots bids rates tabs",
)
