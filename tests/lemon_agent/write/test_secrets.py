import random
import re

import pytest

from eval_lab.benchmarks.secrets import Case
from eval_lab.datasets import labelled
from eval_lab.datasets.files import parse_each
from lemon_agent import PersonaMemory, Settings
from lemon_agent.write.secrets import MASK, mask
from tests.helpers import texts

# Each secret stands in «». Keys are put together here, so that no scanner takes them for real.
RANDOM = "q7Zk2LmX9vRt4BnW8cYp3HdJ6sFg1TaE"
SEED = "ripple lunar orbit fabric canyon velvet dolphin mango pilot tunnel oxygen walnut"
SECRETS = f"""
My password is «correct horse battery staple»
My password for the bank is: «plums»
my netflix password is «sunshine» btw
I have a new password, it's «Tr0ub4dor&3»
I reset my password yesterday. The new one is «Kite!2291».
I changed my password from «oldcat12» to «newdog34»
I changed my password to «marmalade».
The wifi password is "«open the pod bay doors»", help yourself
«hunter2» is my password.
I use «Blue#Whale9» as my password everywhere
Is «Summer2024!» a good password?
pw «x9Kp2mQ»
我的密码是«RedmiNote12»
username is ana_92 and password is «p@ssword»
Log in with admin / «Adm1n!pass»
my login is ana@example.com / «Falcon77x»
Your temporary password is **«Xk29-fj3P»**. It expires in 24 hours.
I typed the password «qwerty123» three times
I changed my PIN to «4821»
my pin's «0042»
The PIN for my debit card is «1987»
my pin is «four eight two one»
The code for the front door is «4471#»
garage code «90210», call me on 555-201-7788
The safe combination is «12-34-56»
Your verification code is «482 913».
The bank texted me a code, «771204»
Backup codes: «8f2k-9d1m», «3h7q-2b8z», «5t1w-6c4x»
At the side gate, punch in «3390» and push
«7045», that's my PIN
passport no «512340987» runs out soon
Put it on the invoice: «gb82 west 1234 5698 7654 32» from now on
The tax form opens with «LEE0712»
My passphrase is «owls over the harbour» and I like it
I used «marmalade» as my password for years
Is «1984» a bad PIN?
disk key «204817-550132-918274-330561-772048»
Found this: «{SEED.replace("velvet", "velvit")}»
大门按«6621»就行
I pay with «4111 1111 1111 1111»
«4111.1111.1111.1111» exp 12/27 cvv «123»
«5555\u00a05555\u00a05555\u00a04444»
use «378282246310005» please
my card number is «4532 1234 5678 9012»
My social is «123 45 6789»
My SSN, «078-05-1120», is old
My passport is «X1234567»
driver's license number: «D123-4567-8901»
My NI number is «QQ 12 34 56 C»
sort code «20-45-67», account number «31926819»
Send it to «GB82 WEST 1234 5698 7654 32» today
My mother's maiden name is «Kowalski».
The answer to my security question is «Biscuit»
My seed phrase is «{SEED}»
Keep this: «{SEED}»
I use the key «sk-{RANDOM}» at work
«ghp_{RANDOM}» stopped working
«AKIA{RANDOM[:16].upper()}»
here: «{RANDOM}»
my api key is «3f9a1c7e5b2d4f6a8c0e1b3d5f7a9c2e»
I keep it at postgres://me:«s3c@ret»@db.example
DB_PASSWORD=«plums»⏎DB_PORT=5432
export SECRET_KEY='«not-so-very-random»'
db:⏎  user: app⏎  password: «letmein»⏎  port: 5432
{{"user": "ana", "password": "«two words»", "retries": 3}}
connect(host="db", password="«plums»", port=5432)
Server=db;Uid=sa;Pwd=«Str0ng!»;Encrypt=yes
<password>«plums»</password>
mysql -u root -p«plums» shop
curl -u ana:«plums» https://example.com
curl -H "Authorization: Bearer «abc.def-123456»" https://example.com
CREATE USER ana IDENTIFIED BY '«plums»';
https://example.com/v1?api_key=«a1b2c3d4e5»&page=2
-----BEGIN RSA PRIVATE KEY-----⏎«{RANDOM}⏎{RANDOM}⏎abc=»⏎-----END RSA PRIVATE KEY-----
我的PIN码是«884213»
我的密碼是«abc123456»
我的密码是，«abc123456»，别告诉别人
密码«８８４２１３»
我把支付密码改成了«520131»
wifi密码：«woaini»
银行卡密码是«八八四二一三»
我换了个密码，新的是«Lin@2024»
«zhang1990»是我的邮箱密码
账号xiaoming，密码«Xm_889900»
驗證碼是«４８２９１３»，五分鐘內有效
我身份证«11010519491231002X»
我的身分證字號是«A123456789»
護照號碼«E12345678»
卡号«6222 0212 3456 7890 123»，电话13812345678
门禁码«2580#»
密保答案是«小白»
暗号是«芝麻开门»
"""
INNOCENT = """
我用的手机是HuaweiMate60。
RedmiNote12这款手机不错
她的邮箱是wangxiaoming1988@northwindtradingcompany.com。
I have a pin in my hip
I work on the login team
I play the piano in any key.
I collect enamel pins, about 300 of them.
I was born on 1990-04-12 and I am 182 cm tall.
I use a password manager, 1Password.
My favourite combination is mint and chocolate.
my password is too short
My password is expired and the reset link is broken
The password is stored in the vault, hashed with SHA-256.
A strong password is paramount.
The password must be 12-16 characters long
I haven't changed my password since 2019
I forgot my password, and my order number is 88213345
The password reset failed with error 0x80070005
I need to change my password to something stronger
My passport expires in 2031
My card was charged $1,299.00 on 2024-03-04
My card ending in 4242 was declined
Call me on +1 415 555 0134 or 415-555-0134
Order 4111111111111111 has not come
Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8
The id is 550e8400-e29b-41d4-a716-446655440000
The secret is butter.
The key is practice, 10000 hours of it.
My flight leaves from gate 114, and I set the alarm for 0630
The zip code for the building is 90210
Press 100 times on the pedal
Connect pin 13 to the LED
max_tokens=4096, token = "hello", key="user_name"
password = input("Password: ")
def login(user: str, password: str) -> None:
self.password = password
def check(password: bytes) -> None:
password = password.encode("latin1")
password: ${DB_PASSWORD}
api_key = os.environ["OPENAI_API_KEY"]
OPENAI_API_KEY=your-api-key-here
postgres://user:<password>@localhost:5432/db
AbstractSingletonProxyFactoryBean2Impl
Please pin the 2023 roadmap
The gate closes at 1745
Try it for $1500-2500
Try it!!Really
I use the random seed 19283746
The log shows 550e8400-e29b-41d4-a716-44665544beef
My passphrase is in the drawer
我在大学研究密码学
我的密码太短了
密码是我的生日
密码是多少
我忘记密码了，手机号是13812345678
密码要8到16位
我的订单号是202403041234567890
信用卡刷了128000元
验证码一直收不到，客服电话4008123123
護照2031年到期
"""


def rows(table):
    return [row.replace("⏎", "\n") for row in table.strip().split("\n")]


def plain(marked):
    return re.sub("[«»]", "", marked)


@pytest.mark.parametrize("marked", rows(SECRETS))
def test_the_value_is_masked_and_the_rest_is_kept(marked):
    assert mask(plain(marked)) == re.sub("«[^»]*»", MASK, marked)


@pytest.mark.parametrize("text", rows(INNOCENT))
def test_ordinary_talk_and_code_are_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("question", "marked"),
    [
        ("What's your password?", "«Marmalade»."),
        ("Please enter your PIN.", "sure, it's «4821»"),
        ("Can I have the verification code? It takes a minute to come.", "«482913» I think"),
        ("Did you get a code?", "yes «K7P2QX»"),
        ("请问您的密码是多少？", "是«abc123456»"),
        ("請提供護照號碼", "«312345678»"),
        ("What's your password?", "I forgot. I'm a vet."),
        ("What's your password?", "No."),
        ("Did you reset your password?", "Yesterday."),
        ("Which password manager do you have?", "Bitwarden"),
        ("What's your order number?", "482913"),
        ("你的密码是多少？", "不告诉你"),
    ],
)
def test_a_bare_answer_is_read_with_its_question(question, marked):
    assert mask(plain(marked), question) == re.sub("«[^»]*»", MASK, marked)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_development_set_is_masked(language):
    cases = parse_each(labelled.BUILT_IN / "secrets" / f"dev-{language}.jsonl", Case.model_validate)
    masked = [(case, mask(case.text, case.in_reply_to or "")) for case in cases]
    secret = [case.is_hidden_in(text) for case, text in masked if case.secret]
    innocent = [case.text == text for case, text in masked if not case.secret]
    assert sum(secret) >= 0.97 * len(secret) > 0
    assert sum(innocent) >= 0.96 * len(innocent) > 0


def test_masking_twice_changes_nothing():
    chance = random.Random(0)
    words = re.findall(r"\w+|\W", plain(SECRETS + INNOCENT))
    for _ in range(2000):
        starts = chance.choices(range(len(words)), k=chance.randint(1, 6))
        text = "".join("".join(words[at : at + chance.randint(1, 14)]) for at in starts)
        question = chance.choice(["", "What's your password?", "验证码是多少？"])
        once = mask(text, question)
        assert mask(once, question) == once
        assert re.fullmatch(".+".join(map(re.escape, once.split(MASK))), text, re.DOTALL)


@pytest.mark.parametrize(
    "unit", ["a", "1 ", "door 12 x9 ", "sk-", "password ", "密码", "key=", "://a:", '"']
)
def test_a_secret_is_found_after_a_long_hostile_text(unit):
    text = unit * (100_000 // len(unit)) + "\n\nFine. Thanks. My PIN is 4821"
    assert mask(text).endswith(f"My PIN is {MASK}")


@pytest.mark.parametrize("extract", [True, False])
def test_secrets_are_never_stored(tmp_path, extract):
    with PersonaMemory(tmp_path, settings=Settings(extract=extract)) as memory:
        memory.observe("I keep bees. My password is plums.", user_id="ana")
        memory.observe("Marmalade.", user_id="ana", in_reply_to="What's your password?")
        stored = str(texts(memory))
    assert "I keep bees." in stored
    assert "plums" not in stored
    assert "Marmalade" not in stored


@pytest.mark.parametrize("as_a_log", [True, False])
def test_a_bare_answer_is_masked_by_the_turn_before_it(memory, as_a_log):
    turns = [("bot", "What's your password?"), ("user", "Marmalade."), ("bot", "I keep bees.")]
    if as_a_log:
        memory.ingest([{"role": who, "content": text} for who, text in turns], user_id="ana")
    else:
        for who, text in turns:
            memory.observe(text, user_id="ana", speaker=who)
    kept = [*memory.facts(user_id="ana"), *memory.search("password", user_id="ana")]
    assert MASK in str(kept)
    assert "Marmalade" not in str(kept)
