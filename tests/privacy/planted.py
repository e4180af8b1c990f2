"""Made-up secrets, in the forms in which they turn up in logs."""

import base64
import json
import string
from random import Random

LETTERS_AND_DIGITS = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
BASE64 = LETTERS_AND_DIGITS + "+/"


def planted(seed):
    """By the name of each form: a text, and the pieces of it that are secret."""
    random, forms = Random(seed), {}

    def made_up(length, alphabet=LETTERS_AND_DIGITS):
        return "".join(random.choices(alphabet, k=length))

    def plant(name, template, secret=None):
        secret = secret or made_up(32)
        forms[name] = (template.replace("§", secret), [secret])

    def plant_key(name, write):
        lines = [made_up(64, BASE64) for _ in range(4)]
        forms[name] = (write(lines), lines)

    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    plant("Anthropic key", "use sk-ant-api03-§AA for it", made_up(93))
    plant("Anthropic subscription token", "use sk-ant-oat01-§ for it", made_up(95))
    plant("Anthropic key, cut short", "it starts sk-ant-api03-§", made_up(30))
    plant("OpenAI key", "(sk-proj-§)", made_up(74) + "T3BlbkFJ" + made_up(74))
    plant("GitHub token", "try ghp_§, please", made_up(36))
    plant("GitHub token in colour", "\x1b[01;31mghp_§\x1b[0m", made_up(36))
    plant("GitHub token after an escaped line", r'"one\nghp_§\ntwo"', made_up(36))
    plant("GitLab token", "glpat-§", made_up(20))
    plant("Stripe key", "sk_live_§", made_up(24))
    plant("Stripe webhook secret", "it is whsec_§.")
    plant("Slack token", "xoxb-1234567890123-1234567890123-§", made_up(24))
    plant("Slack webhook", "https://hooks.slack.com/services/T0123ABCD/B0123ABCDEF/§", made_up(24))
    plant("Google key", "AIza§", made_up(35))
    plant("Groq key in prose", "I made one (gsk_§).", made_up(52))
    plant("SendGrid key in prose", f"take SG.{made_up(22)}.§, then mail", made_up(43))
    header, claims = encoded('{"alg":"HS256","typ":"JWT"}'), encoded('{"sub":"1234567890","a":1}').rstrip("=")
    plant("JWT", f"got {header}.{claims}.§ back", made_up(43))
    plant("AWS key id", "AKIA§", made_up(16, string.ascii_uppercase + "234567"))
    plant("AWS secret key in env", "AWS_SECRET_ACCESS_KEY=§", made_up(40, BASE64))
    plant("AWS credentials file", "[default]\naws_secret_access_key = §", made_up(40, BASE64))
    plant("AWS reply", '{"SecretAccessKey": "§"}', made_up(40, BASE64))
    plant("AWS command", "aws configure set aws_secret_access_key §", made_up(40, BASE64))
    plant("Azure connection string", "AccountName=shop;AccountKey=§==;EndpointSuffix=core", made_up(86, BASE64))
    plant("URL with a driver", "postgresql+asyncpg://app:§@db.internal/shop", made_up(14))
    plant("URL without a user", "redis://:§@cache:6379", made_up(12))
    plant("URL with a chosen password", "amqp://guest:§@localhost", "tulip-" + made_up(6, string.ascii_lowercase))
    plant("URL with @ in its password", "mysql://root:§@db/x", f"{made_up(8)}@{made_up(8)}")
    plant("URL with / in its password", "smtp://mailer:§@mail.internal", f"{made_up(12)}/{made_up(12)}")
    plant("URL with a token as user", "git clone https://§@git.internal/shop.git", made_up(40, HEX))
    plant("URL query", "GET /v1/items?limit=3&access_token=§&page=2")
    plant("JDBC query", "jdbc:postgresql://db/shop?user=app&password=§&ssl=true", made_up(16))
    plant("signed URL", "https://files.internal/a?sv=2024&sig=§%3D", made_up(43))
    plant("Basic header", "Authorization: Basic §", encoded("admin:" + made_up(12)))
    plant("Bearer header", "> authorization: Bearer §")
    plant("header in code", 'headers = {"Authorization": "Token §"}', made_up(40, HEX))
    plant("key header", "curl -H 'X-Api-Key: §' localhost")
    plant("cookie", "Cookie: theme=dark; sid=§")
    plant("env password", "DB_PASSWORD=§", made_up(16))
    plant("env password of words", "export SMTP_PASSWORD=§", "correcthorse" + made_up(6, "aeiou"))
    plant("env password with spaces", 'ADMIN_PASSWORD="§"', f"blue {made_up(6, 'aeiou')} staple")
    plant("env secret with symbols", "SECRET_KEY='§'", made_up(12) + "(!#&*" + made_up(12))
    plant("env key in hex", "API_KEY=§", made_up(32, HEX))
    plant("env key as a UUID", "SERVICE_API_KEY=§", "-".join(made_up(n, HEX) for n in (8, 4, 4, 4, 12)))
    plant("env name with a suffix", "SECRET_KEY_BASE=§", made_up(64, HEX))
    plant("lower-case token", "token: §", made_up(32, string.ascii_lowercase))
    plant("YAML", "oauth:\n  client_secret: §\n")
    plant("YAML with a chosen password", "db:\n  password: §", f"Summer{made_up(6, string.digits)}!")
    plant("YAML block", "api_key: >-\n  §")
    plant("Kubernetes variable", "- name: DB_PASSWORD\n  value: §", made_up(16))
    plant("JSON", '{"refreshToken":"§","expires":3}')
    plant("JSON in JSON", json.dumps(json.dumps({"client_secret": "§"}, ensure_ascii=False), ensure_ascii=False))
    plant("JSON name and value", '{"name": "API_TOKEN", "value": "§"}')
    plant("Docker login", '{"auths": {"registry.internal": {"auth": "§"}}}', encoded("me:" + made_up(21)))
    plant("npmrc", "//registry.internal/:_authToken=§")
    plant("netrc", "machine git.internal login me password §", made_up(16))
    plant("XML", "<password>§</password>", made_up(16))
    plant("Python", 'os.environ["SIGNING_KEY"] = "§"')
    plant("typed code", 'api_key: str = "§"')
    plant("Go", 'token := "§"')
    plant("option", "deploy --token § --force")
    plant("option with =", "deploy --password=§", made_up(12))
    plant("mysql", "mysql -u root -p§ shop", made_up(12))
    plant("sshpass", "sshpass -p '§' ssh box", made_up(12))
    plant("redis-cli", "redis-cli -h cache -a § ping", made_up(12))
    plant("curl user", "curl -u admin:§ localhost", made_up(12))
    plant("SQL", "CREATE USER app WITH PASSWORD '§';", made_up(12))
    plant("sentence", "The password is §.", made_up(14))
    plant("Markdown", "**API key:** `§`")
    plant("after other scripts", "пароль 密码 🙂 \0\0 DB_PASSWORD=§", made_up(16))
    begin, end = "-----BEGIN RSA PRIVATE" + " KEY-----", "-----END RSA PRIVATE" + " KEY-----"
    plant_key("key block", lambda lines: "\n".join([begin, *lines, "Ab3=", end]))
    plant_key("key block cut by head", lambda lines: "\n".join([begin, *lines]))
    plant_key("key block cut by tail", lambda lines: "\n".join([*lines, "Ab3=", end]))
    plant_key("key block, numbered", lambda lines: "\n".join(f"{n:>6}→{x}" for n, x in enumerate([begin, *lines], 1)))
    plant_key("key block in JSON", lambda lines: json.dumps({"pem": "\r\n".join([begin, *lines])}))
    plant_key("key block in a diff", lambda lines: "\n".join(f"+  {line}" for line in [begin, *lines]))
    plant_key("key block, encrypted", lambda lines: "\n".join([begin, "Proc-Type: 4,ENCRYPTED", "", *lines]))
    return forms


def leaks(forms, text):
    """The forms of which a secret, or either end of one, is in `text`."""
    return [name for name, (_, secrets) in forms.items() if any(s[:10] in text or s[-10:] in text for s in secrets)]
