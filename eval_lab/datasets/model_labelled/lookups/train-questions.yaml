# Questions that need no labels of their own. `@time` stands for a time expression.
broad:
  - What do you know about me?
  - what do u remember about me
  - Tell me everything you know about me.
  - Who am I?
  - Do you remember me?
  - Do you know who I am?
  - Describe me.
  - How would you describe me to a stranger?
  - Summarise what I've told you about myself.
  - Give me a summary of my life so far
  - What have you learned about me?
  - What's in your memory?
  - What information do you have on me?
  - show me my profile
  - List everything you've saved about me
  - What have I told you so far?
  - Tell me about myself
  - What kind of person do you think I am?
  - Based on all our chats, what am I like?
  - Roast me based on what you know about me
  - Write a short bio of me
  - Can you write an "about me" paragraph for me?
  - Introduce me in three sentences
  - Write my dating profile from what you know
  - write a poem about me and my life
  - What do you have stored on me?
  - What personal details of mine do you remember?
  - Recap what you know about my life
  - How well do you know me?
  - Remind me what you know about me and my family
  - Sum me up in five words
  - Anything you remember about me from before?
  - hey, what all do you know about me at this point
  - Draw a picture of my life as you know it
  - What are the main facts about me?
  - What's changed in my life since we started talking?
  - Tell me something about me
  - Make a quiz about me for my friends
  - What does the assistant know about the user?
  - Everything about the user
  - user profile
  - Who is the user?
  - Which facts about me have you kept?
  - I'm curious what you've picked up about me over time.
  - Do you remember anything I've said about myself?
  - Catch me up on my own life
  - If you had to brief someone on me, what would you say?
  - What's your picture of me by now?
  - give me the rundown on me
  - What have you got on file for me?
  - Pretend you're my biographer and go
  - What would you tell a new assistant about me?
  - Prove that you've been listening all these months
  - What notes have you been keeping?
  - ok spill, what have you figured out about me
  - Paint a portrait of me in words
  - What's my story so far?
  - How has my year been, going by our chats?
  - What stands out about me?
  - Let's check your memory. Go through all of it.
  - What are the big things going on in my life?
  - Give a toast about me
  - Where do things stand with me these days?
  - Run through what I've shared with you
  - How much of what I said has stuck?
  - Could you jot down the basics about me for a form?
  - What would my Wikipedia page say?
  - 聊了这么久，你对我有什么印象
  - 如果要向别人介绍我，你会怎么说
  - 帮我盘点一下我这一年
  - 考考你，我的事你记住了多少
  - 你那儿都有我的什么资料
  - 我这半年都有哪些变化
  - 给我写个小传
  - 把我的底细都说说
  - 你知道我哪些事？
  - 你都记得我什么
  - 你对我了解多少？
  - 我是谁？
  - 你还记得我吗
  - 说说你眼中的我
  - 总结一下我的情况
  - 把你记得的关于我的信息都列出来
  - 介绍一下我
  - 帮我写一段自我介绍
  - 你觉得我是个什么样的人
  - 我都跟你说过些什么？
  - 你存了我哪些个人信息
  - 给我画个用户画像
  - 根据我们的聊天描述一下我
  - 关于我你知道些什么
  - 用几句话概括一下我这个人
  - 你的记忆里有什么
  - 写一份我的个人简介
  - 你认识我吗？
  - 讲讲我的基本情况吧
  - ¿Qué sabes de mí?
  - Cuéntame todo lo que recuerdas sobre mí
  - Que sais-tu de moi ?
  - Décris-moi en quelques phrases
  - Was weißt du über mich?
  - Fass zusammen, was du dir über mich gemerkt hast
  - 私について何を知っていますか？
  - 私のこと覚えてる？
  - 나에 대해 뭘 알고 있어?
  - 내가 어떤 사람인지 말해 줘
# They look broad, and are not.
narrow:
  - What do you know about Portugal?
  - Tell me everything you know about volcanoes.
  - Tell me about yourself
  - Who are you?
  - What do you know about machine learning?
  - What can you do?
  - Describe yourself in three words
  - How does your memory work?
  - Write a short bio of Marie Curie
  - Summarise this for me
  - Tell me something interesting
  - Who is the president?
  - What kind of person was Napoleon?
  - Do you know anything about taxes?
  - Can you help me?
  - Do you remember the eighties?
  - How are you?
  - Tell me more
  - What do you think?
  - What do you mean?
  - Catch me up on the news
  - Give me the rundown on index funds
  - Give a toast for a retirement party
  - Paint a picture of Rome in words
  - Run through the rules of chess
  - What's your story?
  - 帮我盘点一下今年的电影
  - 你对上海有什么印象
  - 你知道量子力学吗
  - 介绍一下你自己
  - 你是谁？
  - 介绍一下杭州
  - 你对区块链了解多少
  - 总结一下这段话
  - 你都会些什么
  - 帮我写一段产品简介
  - 李白是个什么样的人
  - 你觉得呢
  - ¿Qué sabes de Perú?
  - Qui es-tu ?
  - Was weißt du über Bienen?
  - 自己紹介してください
# By topic: they want the fact that replaced another, or the one that it replaced.
changes:
  home:
    en:
      later:
        - When did I move?
        - how long have i lived here
        - Which month did we move house?
        - When did I relocate again?
      earlier:
        - Where did I live before?
        - what was my old place
        - Where did we move from?
    zh:
      later:
        - 我什么时候搬的家？
        - 我搬过来多久了
        - 我是几月份换的住处
      earlier:
        - 我以前住哪儿？
        - 搬家前我住在哪里
  work:
    en:
      later:
        - When did I change jobs?
        - how long have i been in this job
        - When did things change for me at work?
        - When did I start my new role?
      earlier:
        - What was my previous job?
        - where did i work before
        - What did I use to do for a living?
    zh:
      later:
        - 我什么时候换的工作？
        - 我这份工作干了多久了
        - 我工作是哪个月变动的
      earlier:
        - 我上一份工作是什么？
        - 我之前在哪儿上班
# They want what was said at that time, whatever it was.
when:
  en:
    - What did we talk about @time?
    - what did i ask you @time
    - What was I up to @time?
    - Remind me what we discussed @time.
    - What did I tell you @time?
    - Can you recap our conversation from @time?
    - what was going on with me @time
    - What were we working on @time?
  zh:
    - 我们@time聊了什么？
    - "@time我问过你什么"
    - "@time我都在忙什么？"
    - 帮我回顾一下@time的对话
    - 我@time跟你说了啥
    - "@time咱们讨论了哪些事"
# They name a time, and want nothing that was said then.
timely:
  en:
    - Who won the football @time?
    - What was the inflation rate @time?
    - Why did the stock market fall @time?
    - Write a SQL query for the orders placed @time
    - How do I say "it rained @time" in French?
    - Which films came out @time?
    - Was there an eclipse @time?
  zh:
    - "@time有什么大新闻？"
    - "@time的油价是多少"
    - 写一条SQL查询@time的订单
    - "@time上映了哪些电影"
    - 把“@time下雨了”翻译成英语
