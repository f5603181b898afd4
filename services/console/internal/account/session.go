package account

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/crypto/bcrypt"
)

// SessionLength is how long a sign-in holds. Use does not prolong it, since an open page polls.
const SessionLength = 12 * time.Hour

// One address cannot reach the limit of a name by itself, and so cannot lock its user out.
const (
	AttemptWindow      = 15 * time.Minute
	attemptsPerAddress = 5
	attemptsPerName    = 50
)

// Why somebody is not let in.
var (
	ErrWrong     = errors.New("wrong name or password")
	ErrTooMany   = errors.New("too many attempts")
	ErrNoSession = errors.New("not signed in")
)

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

// decoy makes an unknown name take as long as a wrong password.
var decoy = sync.OnceValues(func() ([]byte, error) { return hash(rand.Text()) })

const countAttempt = `
	INSERT INTO sign_in_attempts AS a VALUES ($1, $2, 1, now())
	ON CONFLICT (name_hash, address) DO UPDATE SET
		count = CASE WHEN a.since < now() - $3::interval THEN 1 ELSE a.count + 1 END,
		since = CASE WHEN a.since < now() - $3::interval THEN now() ELSE a.since END
	RETURNING count`

// SignIn returns the token of a new session.
func (a *Accounts) SignIn(ctx context.Context, name, password, address string) (token string, _ error) {
	address = networkOf(address)
	// An attempt is counted before it is judged, so that many at once get no further.
	for _, limit := range []struct {
		address string
		most    int
	}{{address, attemptsPerAddress}, {"", attemptsPerName}} {
		var count int
		if err := a.db.QueryRow(ctx, countAttempt, digest(name), limit.address, AttemptWindow).Scan(&count); err != nil {
			return "", err
		}
		if count > limit.most {
			return "", ErrTooMany
		}
	}
	hashed, err := a.verify(ctx, name, password)
	if err != nil {
		return "", err
	}
	if _, err := a.db.Exec(ctx, `DELETE FROM sign_in_attempts WHERE name_hash = $1 AND address IN ($2, '')`, digest(name), address); err != nil {
		return "", err
	}
	return a.begin(ctx, name, hashed)
}

// networkOf counts an IPv6 address with its /64, all of which one person may have.
func networkOf(address string) string {
	if addr, err := netip.ParseAddr(address); err == nil && addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return address
}

// begin starts a session, which holds while the user has that hash.
func (a *Accounts) begin(ctx context.Context, name string, hashed []byte) (token string, _ error) {
	token = rand.Text()
	_, err := a.db.Exec(ctx, `INSERT INTO sessions VALUES ($1, $2, $3, now() + $4::interval)`, digest(token), name, hashed, SessionLength)
	return token, err
}

// verify returns the hash that the password matches.
func (a *Accounts) verify(ctx context.Context, name, password string) (hashed []byte, _ error) {
	err := a.db.QueryRow(ctx, `SELECT password_hash FROM users WHERE name = $1 AND subject = ''`, name).Scan(&hashed)
	if errors.Is(err, pgx.ErrNoRows) {
		hashed, err = decoy()
	}
	if err != nil {
		return nil, err
	}
	if err := a.hashing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.hashing.Release(1)
	if len(password) > maxPasswordBytes || bcrypt.CompareHashAndPassword(hashed, []byte(password)) != nil {
		return nil, ErrWrong
	}
	return hashed, nil
}

// Session returns whose token it is.
func (a *Accounts) Session(ctx context.Context, token string) (user User, _ error) {
	err := a.db.QueryRow(ctx, `
		SELECT name, role, subject <> '' FROM sessions JOIN users USING (name, password_hash)
		WHERE token_hash = $1 AND expires_at > now()`, digest(token)).Scan(&user.Name, &user.Role, &user.External)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoSession
	}
	return user, err
}

// SignOut ends a session.
func (a *Accounts) SignOut(ctx context.Context, token string) error {
	_, err := a.db.Exec(ctx, `DELETE FROM sessions WHERE token_hash = $1`, digest(token))
	return err
}

// Prune deletes the sessions and the attempts that have expired.
func (a *Accounts) Prune(ctx context.Context) error {
	_, err := a.db.Exec(ctx, `
		WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
		DELETE FROM sign_in_attempts WHERE since < now() - $1::interval`, AttemptWindow)
	return err
}
