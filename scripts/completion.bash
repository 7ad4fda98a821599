# shellcheck shell=bash
# Bash completion for voxseg. It reads the program's own help, so it knows every option.
_voxseg() {
  local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]}
  local before=${COMP_WORDS[COMP_CWORD - 1]} words
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
  else
    local help
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      words=$(awk '/^  -/ { print $1 }' <<<"$help" | grep -o -E -- '--[a-z0-9-]+')
    else
      # The choices of the option before. Where there are none, bash offers files.
      words=$(awk -v option="$before" '$1 == option && $2 ~ /^[a-z0-9-]+\|/ { print $2 }' <<<"$help" |
        sed 's/=.*//' | tr '|' '\n' | grep -v :)
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _voxseg voxseg
