# Rules in the Kingfisher scanner's format, for the secrets that its catalogue of key formats leaves.
# Each finds a place where a secret can stand. The last part of its id says how `secret_search.py` judges the value.
# Logs often hold JSON inside JSON, so a quote may have backslashes before it, and a line may end in `\n`.
rules:
  - name: A value under a name such as token or key, in env, YAML, JSON, code, a header or a query
    id: ppe.token.named
    pattern: |
      (?xi)
      (?:secret|token|key|credentials?|auth|salt|[?&]sig|amz-signature)(?:[_-][a-z0-9]+)*
      \\*["'`]?[\]*]*[\ \t]*(?::\ ?str(?:ing)?\ *=|=>|:=|:\ *[|>]-?\n|[:=])[\ \t*]*(?:b?\\*["'`])?
      ([a-z0-9_+/.~|:-]{8,}=*)

  - name: A value of any characters under a name such as password
    id: ppe.password.chosen
    pattern: |
      (?xi)
      (?:pass(?:word|wd|phrase)|[_."-]pass|[_;"-]pwd|secret)(?:[_-][a-z0-9]+)*
      \\*["'`]?[\]*]*[\ \t]*(?::\ ?str(?:ing)?\ *=|=>|:=|[:=])[\ \t*]*(?:b?\\*["'`])?
      ([^\s"'`\\]{6,})

  - name: A quoted password with spaces
    id: ppe.phrase.certain
    pattern: |
      (?x)
      (?:PASSWORD|PASSPHRASE)=\\*["']
      ([^\s"'\\]+\ [^\n"'\\]+)\\*["']

  - name: A token after an option, in XML, in a call, in a list of names and values, or in a sentence
    id: ppe.spaced-token.named
    pattern: |
      (?xi)
      (?:secret|token|key)
      (?:>|\\*["'],(?:\ ?|\s*\\*"value\\*":\ *)|\\*"\ value=|\s+value:\ *|\ is:?\ |[\ \t]+)(?:\\*["'`])?
      ([a-z0-9_+/.~-]{16,}=*)

  - name: A password in the same places, or in a .netrc file
    id: ppe.spaced-password.chosen
    pattern: |
      (?xi)
      pass(?:word|wd|phrase)
      (?:>|\\*["'],(?:\ ?|\s*\\*"value\\*":\ *)|\\*"\ value=|\s+value:\ *|\ is:?\ |[\ \t]+)(?:\\*["'`])?
      ([^\s"'`\\<]{6,})

  - name: A password in a URL
    id: ppe.url.certain
    pattern: |
      (?x)
      :\\?/\\?/[^\s:/"'`\\@]*:([^\s/"'`\\]+)@[a-zA-Z0-9\[$<{/]

  - name: A password in a URL, with a slash in it, or a token as the user
    id: ppe.url-token.random
    pattern: |
      (?x)
      ://(?:[\w.-]+:)?([a-zA-Z0-9+/=_-]{16,})@[a-zA-Z0-9]

  - name: A password given to a well-known command
    id: ppe.command.certain
    pattern: |
      (?x)
      (?:\b(?:mysql|mysqldump|mysqladmin|mariadb)\ (?:[^\n|;&]*\ )?-p
        |\b(?:sshpass|(?:docker|podman|az)\ login|mongo|mongosh)\ (?:[^\s|;&]+\ ){0,8}?-p\ ?
        |\bredis-cli\ (?:[^\s|;&]+\ ){0,8}?-a\ +
        |\s(?:-u|--user)[\ =]\\*["']?[\w.@-]*[a-zA-Z][\w.@-]*:
        |\s--password=
        |IDENTIFIED\ BY\ '|(?i:with\ (?:login\ |encrypted\ )?password)\ ')
      (?:\\*["'])?
      ([^\s"'`\\]{3,})

  - name: An authorization header
    id: ppe.header.credential
    pattern: |
      (?xi)
      (?:authorization\\*["']?\]?\ *[:=,]\ *(?:\\*["'`])?(?:[a-z-]+\ )?|bearer\ )
      ([a-z0-9_.~+/=:-]{8,})

  - name: A cookie header
    id: ppe.cookie.random
    pattern: |
      (?xi)
      cookie\\*["']?:\ *(?:\\*["'])?[\w.-]+=([^\n"'\\]{16,})

  - name: A key with a prefix that the catalogue lacks, or cut short
    id: ppe.prefix.random
    pattern: |
      (?x)
      (?:\b|\\[nt])
      ((?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|AIza|ya29\.|GOCSPX-|sb_secret_)
       [a-zA-Z0-9_-]{16,})

  - name: An AWS key's id, which the catalogue reports only beside its secret
    id: ppe.aws.certain
    pattern: |
      (?x)
      \b((?:AKIA|ASIA)[A-Z2-7]{16})\b

  - name: A private key, from its first line for as long as it goes on
    id: ppe.private-key.start
    pattern: |
      (?x)
      (-----BEGIN[A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----)

  - name: A private key, back from its last line
    id: ppe.private-key.end
    pattern: |
      (?x)
      (-----END[A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----)
