# Sourced by the checks in this folder. They work in a temporary folder whose name has a space.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
work="$temporary/some where"
mkdir "$work"
CMAKE_BUILD_PARALLEL_LEVEL=$(getconf _NPROCESSORS_ONLN)
export CMAKE_BUILD_PARALLEL_LEVEL

refuse() {
  echo "$1" >&2
  exit 1
}

# Commits the checkout as it stands to a new repository, and prints that one's URL.
git_url() {
  local repository="$temporary/autokernel.git"
  local git=(git -C "$checkout" --git-dir "$repository" --work-tree "$checkout")
  git init --quiet --bare --initial-branch main "$repository"
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    "${git[@]}" update-index -z --add --remove --stdin
  "${git[@]}" -c user.name=test -c user.email=test@localhost commit --quiet --no-gpg-sign --message Snapshot
  echo "file://$repository"
}
