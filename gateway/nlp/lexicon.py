"""Closed classes of words in English and Spanish, written without accents or apostrophes."""

import re

from layers.words import wordset as wordset


def any_of(phrases: str) -> str:
    """Turns a comma-separated list, such as "no longer, ya no", into a regex that matches any entry."""
    return f"(?:{'|'.join(phrase.strip() for phrase in phrases.split(','))})"


def synonyms(text: str) -> dict[str, str]:
    """Turns groups such as "son hijo, daughter hija" into a map from each word to the first word of its group."""
    return {word: group.split()[0] for group in text.split(",") for word in group.split()}


KIN = synonyms("""
    mother mom mum mommy mummy mama madre mami, father dad daddy papa padre papi, parents folks padres papas,
    son sons hijo, daughter daughters hija hijas, child children kid kids hijos ninos peques, baby bebe, twins twin
    gemelos gemelas mellizos mellizas, brother brothers bro hermano, sister sisters sis hermana hermanas,
    siblings hermanos, wife wifey esposa mujer senora, husband hubby esposo marido, partner spouse pareja,
    girlfriend gf novia, boyfriend bf novio, fiance fiancee prometido prometida, ex exwife exhusband exmujer exmarido,
    grandmother grandma granny gran nan nana abuela abuelita abue, grandfather grandpa grandad granddad abuelo abuelito,
    grandparents abuelos, grandson nieto, granddaughter nieta, grandchildren grandkids nietos, uncle tio,
    aunt auntie aunty tia, nephew sobrino, niece sobrina, cousin cousins primo, prima, suegro, suegra, inlaws suegros,
    cunado, cunada, yerno, nuera, stepfather stepdad padrastro, stepmother stepmom stepmum madrastra, stepson hijastro,
    stepdaughter hijastra, godfather padrino, godmother madrina, godson ahijado, goddaughter ahijada,
    dog dogs puppy pup perro perra perrito perrita perros cachorro, cat cats kitten kitty gato gata gatito gatita gatos
""")
ACQUAINTANCES = synonyms("""
    friend friends buddy mate amigo, amiga, neighbour neighbor vecino, vecina, boss manager jefe jefa,
    roommate flatmate housemate roomie, colleague coworker companero companera, landlord landlady casero casera,
    client cliente
""")
# A word that may stand for any of several people.
BROADER = {
    "child": wordset("son daughter baby twins stepson stepdaughter"),
    "parents": wordset("mother father"),
    "partner": wordset("wife husband girlfriend boyfriend fiance"),
    "siblings": wordset("brother sister"),
    "grandparents": wordset("grandmother grandfather"),
    "grandchildren": wordset("grandson granddaughter"),
}

MONTHS = synonyms("""
    january jan enero ene, february feb febrero, march mar marzo, april apr abril abr, may mayo, june jun junio,
    july jul julio, august aug agosto, september sep sept septiembre setiembre, october oct octubre,
    november nov noviembre, december dec diciembre dic
""")
WEEKDAYS = synonyms("""
    monday mondays mon lunes lun, tuesday tuesdays tue tues martes, wednesday wednesdays wed weds miercoles mier,
    thursday thursdays thu thur thurs jueves jue, friday fridays fri viernes vie,
    saturday saturdays sat sabado sabados sab, sunday sundays domingo domingos
""")
# Words that distinguish similar things. Statements that differ in one of these are different facts.
CONTRASTS = synonyms("""
    morning mornings manana mananas, afternoon afternoons tarde tardes, night nights nightly evening evenings noche
    noches, weekday weekdays, weekend weekends finde findes, summer summers verano, winter winters invierno, spring
    primavera, autumn otono, izquierdo izquierda, derecho derecha, front delantero delantera, rear trasero trasera,
    upstairs arriba, downstairs abajo, older oldest eldest elder mayor, younger youngest menor, before antes, after
    despues, positive pos positivo, negative neg negativo, minimum minimo, maximum maximo, breakfast desayuno, lunch
    almuerzo, dinner cena, mg milligrams miligramos, mcg micrograms, ml, kg kilo kilos kgs, lb lbs pounds libras, week
    weeks weekly semana semanas semanal, month months monthly mes meses mensual, north norte, south sur, east, west
    oeste
""")
SHORTHAND = synonyms("""
    birthday bday cumple cumpleanos, favourite favorite fave fav favorito favorita preferido preferida,
    number num nr numero, phone tel telefono cel celular movil mobile cell, password pw pwd contrasena,
    appointment appt cita, doctor dr doc dra doctora medico medica, street st, avenue ave avenida, road rd,
    apartment apt, years yrs yr anos, hours hrs hr horas, minutes min mins minutos, with w, por x pa,
    medication meds, colour color, account acct, insurance ins, university uni, prescription rx
""")

NEGATIONS = wordset("""
    not no never none nothing neither nor without cant cannot dont doesnt didnt isnt arent wasnt werent wont havent
    hasnt hadnt couldnt shouldnt mustnt aint nunca jamas nada ningun ninguna ni sin tampoco
""")
SELF = wordset("i im ive id me we weve us myself yo nos nosotros nosotras conmigo")
POSSESSIVES = wordset("my our mi mis nuestro nuestra nuestros nuestras")
FIRST_PERSON = wordset("i im ive id me my mine myself yo mi mis mio mia conmigo soy estoy tengo voy vivo naci fui")
YOU = wordset("you your youre youve yours tu tus te ti contigo usted le su sus")
ARTICLES = wordset("the el la los las")
INDEFINITES = wordset("a an un una unos unas")
PRONOUNS = wordset("he she it they hes shes its theyre ella ellos ellas")
PREPOSITIONS = wordset("in on at to from for with by of about as into en de del con para por desde hasta al sin")
QUESTION_WORDS = wordset("""
    what whats when whens where wheres who whos whom whose which why how hows
    cual cuales cuando donde adonde quien quienes cuanto cuanta cuantos cuantas como que q xq
""")
AUXILIARIES = wordset("am is are was were do does did can could should shall will would have has may")
SUBORDINATORS = wordset("if when whenever unless while although though once si cuando aunque mientras")
COPULAS = wordset("is are am im isnt arent es son soy somos esta estan estoy estamos")

# Common verbs, enough to tell a clause from a list item. English ones are inflected by rule.
BARE_VERBS = wordset("""
    live work drive like love hate prefer need want take use own speak play eat drink wear go get keep make pay owe earn
    teach study run start end expire renew cost weigh turn move host lead manage handle come leave ride smoke bank rent
    coach volunteer collect enjoy avoid meet open close finish sleep wake walk swim train cook read write edit shoot
    sell buy send give help look watch carry park stay suffer sign attend commute deploy build know think feel say tell
    call belong share graduate retire switch change stop quit join adopt plan marry decide cancel pass die arrive
""")
ENGLISH_PAST = wordset("""
    was were had did went got took drove bought sold made paid met left grew kept ran came gave wrote built broke lost
    found said told ate spent won became began taught spoke wore rode
""")
SPANISH_PAST = wordset("""
    fue fui fueron era eran estaba estuve estuvo tuve tuvo tenia hice hizo naci nacio vivi vivia creci empece comence
    compre vendi deje cambie mude abri fuimos
""")
_SPANISH_VERBS = wordset("""
    tengo tiene tenemos tienen vivo vive vivimos viven trabajo trabaja trabajamos trabajan voy va vamos van llamo llama
    llaman tomo toma toman uso usa usamos usan gusta gustan encanta encantan odio odia prefiero prefiere necesito
    necesita hago hace hacemos juego juega estudio estudia manejo maneja conduzco conduce pago paga pagamos debo debe
    gano gana cobro hablo habla llevo lleva cumplo vence caduca cuesta pesa mido mide calzo salgo sale entro
    entra empieza termina acaba abre cierra doy da puedo puede quiero quiere padezco padece sufro sufre duermo duerme
    guardo guarda corro entreno entrena fumo bebo toco toca soporto queda quedan sera hay dirige
""")
VERBS = (
    BARE_VERBS
    | {f"{verb}s" for verb in BARE_VERBS}
    | {f"{verb.removesuffix('e')}ed" for verb in BARE_VERBS}
    | wordset(
        "goes teaches studies coaches carries watches finishes stopped ive dont doesnt cant wont havent hasnt didnt"
    )
    | (AUXILIARIES - {"may"})
    | COPULAS
    | ENGLISH_PAST
    | SPANISH_PAST
    | _SPANISH_VERBS
)

SPANISH = wordset("""
    el la los las un una unos unas de del que y en es por para con mi mis tu su se le lo al como cual cuando donde quien
    cuanto soy estoy tengo esta pero muy mas ya si hola gracias buenos buenas porfa olvida borra recuerda dime vale
    nuestro nuestra nos te hay deshaz deshacer eso todo
""") | (_SPANISH_VERBS | SPANISH_PAST)
ENGLISH = wordset("""
    the an of and in is are am was for with my our your i im we it to that what when where who how do does did have has
    not dont on at this thanks hello hi please forget you
""")


def _any(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b{any_of(phrases)}\b")


ADDS = _any("also, too$, as well, another, one of, tambien, ademas, otr[oa], aparte, un[oa] de mis")
UNSURE = _any("if, might, maybe, thinking (?:of|about), considering, want to, hope to, quizas?, a lo mejor, pensando")
ONE_OFF = _any("""(?:just|only) (?:for )?(?:this|today|tonight|tomorrow), this (?:once|time), (?:week|today) only,
    for (?:today|tonight), solo (?:por )?(?:hoy|est[ae]|manana), por (?:hoy|esta vez),
    (?<!from )(?<!starting )(?<!of )this [a-z]+day,
    (?<!de )(?<!desde )este (?:lunes|martes|miercoles|jueves|viernes|sabado|domingo)""")
FORMER = _any(r"""
    used to, was(?! moved| changed), lived, worked, weighed, former, previous, (?:my|our) (?:old|first), back in \d+,
    as a kid, antes(?! de), era, solia, (?!acaba)\w\w\w+aba, vivia?, tenia, tuve, de (?:nin|chic|pequen)[oa]
""")
CHANGES = _any(r"""
    now, nowadays, these days, from (?:now|here) on, as of, changed?, switched, moved, rescheduled, pushed, postponed,
    upped, raised, lowered, increased, reduced, cut, bumped, dropped, went (?:up|down), promoted, updated, upgraded,
    new, actually, correction, typo, turns out, instead, no longer, no more, any ?more, stopped, quit, gave up, left,
    sold, cancell?ed, ditched, broke up, divorced, died, (?:is|are) (?:off|over), paid, finished, replaced, ahora,
    cambi\w+, nuev[oa], subi\w+, baj(?:e|aron|amos), movi\w+, pasaron, aplaz\w+, adelant\w+, al final, en realidad,
    me equivoque, a partir de, ya, dej(?:e|o|amos), vendi\w*, cancel\w+, de baja, renuncie, termin(?:e|amos), murio,
    mud\w+, after all
""")
# Words that signal a change but do not say what changed.
CUE_WORDS = wordset("""
    now nowadays changed switched moved new finally officially back today yesterday ahora nuevo nueva ya hoy ayer
""")
