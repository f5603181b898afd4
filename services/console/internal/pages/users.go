package pages

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/services/console/internal/account"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

type usersView struct {
	Users []account.User
	// A password that has just been made is shown once, with whose it is.
	Name, Password string
}

func (s *Site) users(v *visit) (page, error) { return s.usersPage(v, usersView{}) }

func (s *Site) usersPage(v *visit, view usersView) (_ page, err error) {
	view.Users, err = s.accounts.List(v.Context())
	return page{template: "users", Title: "Users", Section: "/users", Data: view}, err
}

// changeUser leaves admins' own accounts alone, so that nobody locks themselves out.
func (s *Site) changeUser(v *visit) (page, error) {
	verb, name := operator.Verb(v.param("verb")), v.param("name")
	if !slices.Contains([]operator.Verb{store.AddUser, store.SetRole, store.SetPassword, store.RemoveUser}, verb) {
		return page{}, badRequest("There is no such action.")
	}
	if name == v.user.Name {
		return page{}, badRequest("Ask another admin to change your own account.")
	}
	return v.perform(task{Verb: verb, About: name, Back: "/users"}, func(e store.Entry) (page, error) {
		var password string
		role := account.Role(v.param("role"))
		e.ID, e.Target = uuid.Nil, name // a form that is sent again makes another change, which needs its own entry
		switch verb {
		case store.AddUser:
			e.Target, e.What, password = strings.TrimSpace(v.param("typed_name")), string(role), rand.Text()
		case store.SetRole:
			e.What = string(role)
		case store.SetPassword:
			password = rand.Text()
		default:
		}
		if err := s.store.ChangeUser(v.Context(), e, password); err != nil || password == "" {
			return page{redirect: "/users"}, v.accountFault(err)
		}
		return s.usersPage(v, usersView{Name: e.Target, Password: password})
	})
}

// accountFault words the errors that whoever fills in a form can put right, and returns any other as it is.
func (v *visit) accountFault(err error) error {
	for known, text := range map[error]string{
		account.ErrBadName:     v.t("A name has 1 to 64 letters, digits and any of . _ @ + -"),
		account.ErrBadPassword: v.t("A password has at least 12 characters, and at most 72 bytes."),
		account.ErrBadRole:     v.t("Choose a role."),
		account.ErrNameTaken:   v.t("Another user has that name."),
		account.ErrNoUser:      v.t("There is no such user, or the identity provider decides this for them."),
		account.ErrWrong:       v.t("The present password is wrong."),
		account.ErrTooMany:     v.t("Too many attempts. Try again in %.0f minutes.", account.AttemptWindow.Minutes()),
	} {
		if errors.Is(err, known) {
			return mistake(text)
		}
	}
	return err
}

type passwordView struct {
	Fault   string
	Changed bool
}

func (s *Site) ownPassword(v *visit) (page, error) {
	p := page{template: "password", Title: "Change password", Data: passwordView{Changed: v.URL.Query().Has("changed")}}
	if v.Method != http.MethodPost {
		return p, nil
	}
	err := s.changeOwnPassword(v)
	if wrong, mayRetry := errors.AsType[mistake](err); mayRetry {
		p.Data, p.status = passwordView{Fault: wrong.Error()}, http.StatusBadRequest
		return p, nil
	}
	return page{redirect: "/password?changed"}, err
}

func (s *Site) changeOwnPassword(v *visit) error {
	name, password := v.user.Name, v.PostForm.Get("new")
	if password != v.PostForm.Get("again") {
		return mistake(v.t("The two new passwords differ."))
	}
	// The present password is taken as a sign-in is, with the same limits.
	ctx, from := v.Context(), s.door.client(v.Request)
	if _, err := s.accounts.SignIn(ctx, name, v.PostForm.Get("present"), from); err != nil {
		return v.accountFault(err)
	}
	entry := store.Entry{Decision: operator.Decision{Verb: store.SetPassword, Operator: name}, Target: name}
	if err := s.store.ChangeUser(ctx, entry, password); err != nil {
		return v.accountFault(err)
	}
	token, err := s.accounts.SignIn(ctx, name, password, from) // the change has ended every session
	if err == nil {
		s.setCookie(v, cookieName, token, int(account.SessionLength.Seconds()))
	}
	return v.accountFault(err)
}
