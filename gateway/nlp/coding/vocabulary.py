"""Maps software terms to keys that are the same in English, Spanish, a command and a path."""

import re
from functools import lru_cache

from gateway.nlp import lexicon
from gateway.nlp.lexicon import synonyms
from layers.words import STOP_WORDS, fold, stems, words, wordset

# Kinds of work. One of these alone is enough to trigger a rule about it.
ACTIVITIES = synonyms("""
    test tests testing tested spec specs prueba pruebas testear, commit commits committing committed commitear,
    push pushing pushed pushear, migration migrations migrate migracion migraciones,
    dependency dependencies deps dependencia dependencias, deploy deploys deploying deployment despliegue desplegar,
    release releases releasing, branch branches rama ramas, function functions funcion funciones,
    comment comments comentario comentarios, docstring docstrings, log logs logging logger, lint linter linting,
    endpoint endpoints, query queries consulta consultas, exception exceptions excepcion excepciones,
    component components componente componentes, docs documentation documentacion, pr prs, install installs installing
    instalar instala instales
""")
_NAMES = synonyms("""
    mock mocks mocking mocked mockear mockees mockea, postgres postgresql psql, javascript js, typescript ts tsx,
    python py python3, rust rs, ruby rb, markdown md, yaml yml, database databases db bd bbdd, kubernetes k8s,
    tab tabs tabulador tabuladores tabulaciones, space spaces espacios, single simples, double dobles,
    quote quotes comillas, message messages mensaje mensajes, name names naming nombre nombres, type types tipo tipos,
    english ingles, spanish espanol, queue queues cola colas, config configuration configuracion,
    camel camelcase
""")
_IMPLIED = {
    "test": wordset("pytest unittest jest vitest mocha rspec conftest"),
    "lint": wordset("ruff eslint flake8 pylint clippy"),
    "migration": wordset("alembic makemigrations"),
    "dependency": wordset("install requirements"),
}
# Competing options: a project uses one from each group.
_RIVALS = """tab space, npm pnpm yarn bun, pip uv poetry conda, pytest unittest, jest vitest mocha, english spanish,
    snake camel kebab"""
_IGNORED = STOP_WORDS | wordset("""
    use uses used using make sure ever always never add adding write writing run running runs keep put prefer want need
    go get let lets try like stick first only every each anymore now new repo repository project codebase code file
    files thing things stuff anything everything way time directly instead actually really ok okay yes fine one
    statement statements call calls
    usa usar uses usamos usemos use utiliza utilices utilizamos haz hagas hacer hacemos siempre nunca aqui proyecto
    repositorio codigo archivo archivos fichero ficheros anade anadas escribe escribas ejecuta ejecutes ejecutar pon
    pongas prefiero quiero estos estas esos esas todos todas cada ahora mas favor solo
""")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})")
# Words that always indicate software.
_SOFTWARE = wordset("""
    coding codebase programming programar programacion programo software python javascript typescript golang kotlin php
    haskell scala elixir sql html css json yaml toml markdown bash zsh powershell git github gitlab repo repos
    repository repositorio rebase rebasing monorepo changelog readme npm pnpm pip uv conda pytest unittest jest vitest
    mypy pyright ruff eslint prettier linter linters linting formatter docker kubernetes terraform postgres postgresql
    sqlite mysql mongodb redis graphql django fastapi vue svelte nextjs tailwind vim neovim emacs vscode pycharm
    intellij tmux linux macos debian ubuntu nixos indentation indent indents indentar indentacion sangria tabs
    tabuladores tabulaciones semicolons docstring docstrings camelcase refactor refactoring refactors refactorizar
    debugging debugger api apis cli frontend backend tdd async regex dataclasses pydantic commits mocks mocking prs
    diffs pathlib makefile ide dependencies dependencias
""")
_PHRASES = re.compile(
    r"\b"
    + lexicon.any_of(r"""
    type (?:hints|annotations), (?:unit|integration|end to end|e2e) tests?, pull requests?, commit messages?,
    code (?:reviews?|style|comments?|examples?), (?:snake|camel|kebab) case, (?:single|double) quotes, line length,
    (?:variable|function|branch) names, (?:small|short|pure) functions, early returns?, trailing commas?, vs code,
    dark (?:mode|theme), (?:modo|tema) oscuro, comillas (?:simples|dobles), pruebas unitarias, tests? unitarios,
    (?:squash|merge) (?:merges?|commits?), (?:my|the|in|write|writing) code(?! is| for| to),
    (?:el|mi) codigo(?! es| de),
    (?:short|brief|concise|terse|detailed|direct|long) (?:answers|replies|responses|explanations),
    (?:answers|replies|responses|explanations) (?:to be |that are )?(?:short|brief|concise|terse|in \w+),
    (?:respuestas|explicaciones) (?:cortas|breves|concisas|detalladas|directas|en \w+), bullet points, emojis?
    """)
    + r"\b"
)
# These have other meanings too, so two of them are needed.
_AMBIGUOUS = wordset("""
    test tests testing pruebas commit branch branches ramas merge function functions funciones class classes clases
    variable variables comment comments comentarios code codigo editor terminal shell library libraries framework
    types tipos spaces espacios rust java ruby swift react angular node flask yarn poetry deploy database logs errors
    exceptions scripts composition inheritance functional interfaces modules imports
""")
_OF_WORK = wordset("""
    language languages lenguaje project projects proyectos stack tools files answers replies respuestas work lines go
    package style pull unit type programs apps
""")
_LANGUAGES = re.compile(r"\w (?:Rust|Ruby|Swift|React|Angular|Go(?! [a-z]{0,2}\b)|C\+\+|C#)(?!\w)")
_PREFERENCE = re.compile(
    r"\b(?:prefer\w*|prefier\w+|favou?rit\w+|like|love|hate|dislike|want|use|write|work in|code in|always|never|avoid"
    r"|should|rather|stand|dont|editor|shell|ide|stack|gustan?|encantan?|odio|quiero|uso|escribo|programo|siempre|nunca"
    r"|evito|keep|run|indent)\b"
)
_PERSONAL = re.compile(
    r"\b(?:salary|sueldo|salario|earn|gano|paid|interview\w*|entrevista\w*|quit\w*|resign\w*|renunci\w+|fired|despid\w+"
    r"|job|therap\w+|terap\w+|adhd|tdah|dyslexi\w+|dislexi\w+|anxi\w+|ansiedad|migra[in]+[ea]s?|pet|mascota)\b|[$€£]"
)
_PEOPLE = lexicon.KIN.keys() | lexicon.ACQUAINTANCES.keys()


def key_of(word: str) -> str:
    """Returns the word's key, or "" for a word that says nothing about the work."""
    return "" if word in _IGNORED or len(word) < 2 else ACTIVITIES.get(word) or _NAMES.get(word) or stems(word)[0]


def keys_in(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(key_of, words(text))))


def situation_in(text: str) -> frozenset[str]:
    """Returns the text's keys, with the parts of names such as MagicMock and the activity that a tool implies."""
    said = {*words(text), *words(_CAMEL_CASE_BOUNDARY.sub(" ", text))}
    return frozenset({*filter(None, map(key_of, said)), *(key for key, tools in _IMPLIED.items() if tools & said)})


def programs_in(command: str) -> frozenset[str]:
    """Returns the programs that a command runs, except general ones such as git or python."""
    found = re.findall(r"(?:^|[;&|])\s*(?:\w+=\S*\s+|sudo\s+)*(?:\S*/)?([\w-]+)(?=\s|$)", command)
    return keys_in(" ".join(found)) - keys_in("git gh python node bash sh docker cd")


def are_rivals(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether the two sets name competing options, such as npm and pnpm."""
    groups = (keys_in(group) for group in _RIVALS.split(","))
    return any(first & group and second & group and not first & second & group for group in groups)


@lru_cache(maxsize=50_000)  # called for every personal fact at the start of each session
def is_a_work_preference(text: str, *, is_a_taste: bool = False) -> bool:
    said = words(text)
    plain = " ".join(said)
    if _PERSONAL.search(fold(text)) or (_PEOPLE - {"son", "client", "manager", "child", "children"}) & {*said}:
        return False
    # "My gambling" and "with Marta" are the owner's own affairs, whatever else the sentence is about.
    owned = re.findall(r"\b(?:my|our|mis?) (?:(?:favou?rite|preferred|main|own|default|usual) )?(\w+)", plain)
    named = [word for name in re.findall(r"\b(?:with|from|con) ([A-Z][a-z]+)\b", text) for word in words(name)]
    if not {*owned, *named} <= _SOFTWARE | _AMBIGUOUS | _OF_WORK:
        return False
    is_software = (
        _SOFTWARE & {*said} or _PHRASES.search(plain) or _LANGUAGES.search(text) or len(_AMBIGUOUS & {*said}) > 1
    )
    return bool(is_software and (is_a_taste or _PREFERENCE.search(plain)))
