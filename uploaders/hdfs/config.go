package hdfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

const defaultPort = "8020"

// config is the site's Hadoop configuration. It is empty where there is none.
type config struct {
	dir    string
	values hadoopconf.HadoopConf
}

// loadConfig reads one directory only: falling back to the next could lead to another cluster.
func loadConfig() (config, error) {
	dir := "/etc/hadoop/conf"
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		dir = filepath.Join(home, "etc", "hadoop")
	}
	dir = cmp.Or(os.Getenv("HADOOP_CONF_DIR"), dir)
	raw, err := hadoopconf.Load(dir)
	if err != nil {
		return config{}, permanent("cannot read Hadoop's configuration: "+oneLine(err.Error()), "correct it, or set HADOOP_CONF_DIR to another")
	}
	return config{dir, expand(raw)}, nil
}

// expand resolves ${property} and ${env.VARIABLE}.
func expand(raw hadoopconf.HadoopConf) hadoopconf.HadoopConf {
	const maxDepth = 5 // A property may refer to itself.
	reference := regexp.MustCompile(`\$\{[^{}$]+\}`)
	values := hadoopconf.HadoopConf{}
	for name, value := range raw {
		values[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for name, value := range values {
		for range maxDepth {
			value = reference.ReplaceAllStringFunc(value, func(text string) string {
				key := text[2 : len(text)-1]
				if variable, ok := strings.CutPrefix(key, "env."); ok {
					return cmp.Or(os.Getenv(variable), text)
				}
				return cmp.Or(values[key], text)
			})
		}
		values[name] = value
	}
	return values
}

// defaultAuthority is the cluster that hdfs:///path means.
func (c config) defaultAuthority() (string, error) {
	address, err := url.Parse(cmp.Or(c.values["fs.defaultFS"], c.values["fs.default.name"]))
	if err != nil || address.Scheme != "hdfs" || address.Host == "" {
		return "", permanent("hdfs:/// needs an hdfs:// URL as fs.defaultFS, and there is none in "+c.dir,
			"set HADOOP_CONF_DIR to the folder with core-site.xml, or write hdfs://host:port/path")
	}
	return address.Host, nil
}

// nameNodes returns the addresses behind a name service or a host.
func (c config) nameNodes(authority string) ([]string, error) {
	// Hadoop's client overlooks the default port after a name service.
	service := strings.TrimSuffix(authority, ":"+defaultPort)
	addresses := c.values.NamenodesForNameservice(service)
	if len(addresses) == 0 {
		if c.values["dfs.ha.namenodes."+service] != "" {
			return nil, permanent(fmt.Sprintf("the name service %s is incomplete in %s", service, c.dir),
				"list it in dfs.nameservices, and give each NameNode a dfs.namenode.rpc-address")
		}
		addresses = []string{authority}
	}
	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = address + ":" + defaultPort
		}
	}
	return addresses, nil
}

func (c config) needsKerberos() bool {
	return strings.EqualFold(c.values["hadoop.security.authentication"], "kerberos")
}

func (c config) umask() fs.FileMode {
	mask, err := strconv.ParseUint(cmp.Or(c.values["fs.permissions.umask-mode"], "022"), 8, 9)
	if err != nil {
		return 0o077 // The symbolic form. A dump must not be more open than the site meant.
	}
	return fs.FileMode(mask)
}

// replication is zero if the NameNode is to decide.
func (c config) replication() int {
	copies, _ := strconv.Atoi(c.values["dfs.replication"]) // Zero for what is not a number.
	return max(copies, 0)
}

// userName is who the NameNode is told that we are. A container's uid often has no account.
func userName(account func() (*user.User, error)) string {
	if name := cmp.Or(os.Getenv("HADOOP_USER_NAME"), os.Getenv("SPARK_USER")); name != "" {
		return name
	}
	if current, err := account(); err == nil && current.Username != "" {
		// Windows puts the domain first.
		return current.Username[strings.LastIndex(current.Username, `\`)+1:]
	}
	return strconv.Itoa(os.Getuid())
}
