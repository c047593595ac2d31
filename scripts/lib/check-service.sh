#!/usr/bin/env bash
# Runs inside the Debian that `scripts/check-install deb` boots, once the package is installed.
set -euxo pipefail
exec &> /root/service.log
trap 'journalctl --no-pager --unit sectional' ERR

ask() {
  curl --silent --show-error --fail --retry 60 --retry-delay 1 --retry-connrefused "$@"
}

ask http://127.0.0.1:5984/_up
[[ $(systemctl is-enabled sectional) == enabled ]]
[[ $(stat --format=%U "/proc/$(systemctl show --value --property=MainPID sectional)") == sectional ]]
journalctl --sync
password=$(< /var/lib/sectional/first-password)
[[ $(journalctl --unit sectional --output cat) != *"$password"* ]]
url=http://admin:$password@127.0.0.1:5984

# JavaScript's sandbox must start within the unit's own restrictions.
ask -X PUT "$url/readings"
ask -X PUT "$url/readings/a" -d '{"strain": 41}'
ask -X PUT "$url/readings/_design/d" -d '{"views": {"v": {"map": "function (doc) { emit(doc.strain + 1); }"}}}'
[[ $(ask "$url/readings/_design/d/_view/v") == *'"key":42'* ]]

# An upgrade keeps the settings and the data, and restarts the server.
sed -i 's/^;q = 8/q = 3/' /etc/sectional/sectional.ini
dpkg --install /root/sectional.deb
[[ $(ask "$url/_node/_local/_config/cluster/q") == '"3"' ]]
[[ $(ask "$url/readings/a") == *'"strain":41'* ]]

# A restore starts a child of the server, within the same restrictions.
ask -X PUT "$url/_node/_local/_config/backup/interval_s" -d '"1"'
ask -X PUT "$url/_node/_local/_config/backup/destination" -d '"/var/lib/sectional/saved"'
ask --retry-all-errors "$url/_backups/_restore" --json '{"db": "restored", "source": "readings"}'
[[ $(ask "$url/restored/a") == *'"strain":41'* ]]
sectional status --url "$url"

# The package upgrades a data folder of the first release.
systemctl stop sectional
rm -r /var/lib/sectional/*
tar --extract --file /root/format-1.tar.gz --directory /var/lib/sectional --strip-components 1 data
chown --recursive sectional: /var/lib/sectional
printf 'COUCHDB_USER=admin\nCOUCHDB_PASSWORD=secret\n' > /etc/default/sectional
dpkg --install /root/sectional.deb
url=http://admin:secret@127.0.0.1:5984
[[ $(ask "$url/parts/_partition/oak/_design/all/_view/_sum") == *'"value":14'* ]]
[[ $(< /var/lib/sectional/FORMAT) != 1 ]]
systemctl stop sectional
sectional check --data /var/lib/sectional

dpkg --purge sectional
[[ $(systemctl is-active sectional || true) == inactive ]]
[[ ! -e /etc/sectional && ! -L /etc/systemd/system/multi-user.target.wants/sectional.service ]]
[[ -e /var/lib/sectional/FORMAT ]]
touch /root/service.passed
